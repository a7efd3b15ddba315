#pragma once

#include <memory>
#include <stop_token>

#include "base/files.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// Decodes samples and masks for a load_dataset() of the same settings in another process, which neither
/// knows of it nor waits for it. It reads nothing until a build has begun in the folder.
class CacheHelper {
 public:
  CacheHelper(Settings settings, fs::path cache_dir);
  CacheHelper(CacheHelper&&) noexcept;
  ~CacheHelper();

  /// Does what there is to do for now, which may be nothing. Throws InputError at bad data.
  void help(const std::stop_token& stop);

 private:
  class Sources;

  Settings settings_;
  fs::path cache_dir_;
  std::unique_ptr<Sources> sources_;
};

}  // namespace cleanfold
