#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace cleanfold {

/// XXH3-128, as 32 hex digits: the same on every platform. It detects accidents, not forgery.
class Hasher {
 public:
  Hasher();
  ~Hasher();

  Hasher& add(std::string_view bytes);
  /// Adds the length as well, so that ("ab", "c") and ("a", "bc") differ.
  Hasher& add_field(std::string_view bytes);
  std::string hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string hash_bytes(std::string_view bytes);
std::string hash_file(const std::filesystem::path& path);

}  // namespace cleanfold
