#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

struct evp_md_ctx_st;

namespace cleanfold::checkpoints::hub {

/// Checks bytes against the hub's ETag: the SHA-256 of a large file, or git's SHA-1 of a small file. A mirror
/// may give an ETag that is not such a hash; then any bytes match.
class Checksum {
 public:
  /// Git's hash includes the file size, so a SHA-1 is checked only if `size` is given.
  Checksum(std::string etag, std::optional<std::uintmax_t> size);

  void add(std::string_view bytes);
  /// Call once, after the last add().
  bool matches();

 private:
  std::string etag_;
  std::shared_ptr<evp_md_ctx_st> digest_;  // null if there is nothing to check
};

/// Whether a cached blob exists and its content matches the ETag in its file name.
bool is_intact(const fs::path& blob);

}  // namespace cleanfold::checkpoints::hub
