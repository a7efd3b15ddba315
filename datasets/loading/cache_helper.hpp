#pragma once

#include <memory>
#include <stop_token>

#include "base/files.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// Helps a load_dataset() with the same settings in another process to decode samples and masks. That process
/// does not know of the helper or wait for it. Reads nothing until a cache build has begun in `cache_dir`.
class CacheHelper {
 public:
  CacheHelper(settings::Settings settings, fs::path cache_dir);
  CacheHelper(CacheHelper&&) noexcept;
  ~CacheHelper();

  /// Does the decoding work that is available now, if any. Throws InputError for bad data.
  void help(const std::stop_token& stop);

 private:
  class Sources;

  settings::Settings settings_;
  fs::path cache_dir_;
  std::unique_ptr<Sources> sources_;
};

}  // namespace cleanfold::datasets
