#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "checkpoints/hub/address.hpp"

/// The two requests to the hub: file metadata and download. Both retry after a transient error and respect
/// Retry-After. If they still fail, they throw an InputError with the cause and its remedy.
namespace cleanfold::checkpoints::hub {

/// The hub's metadata for a file. `commit` and `etag` are safe as file names.
struct RemoteFile {
  Address address;
  std::string commit;
  std::string etag;
  std::optional<std::uintmax_t> size;
};

RemoteFile describe(const Address& address);
/// Like describe(), but returns nothing if the model has no such file.
std::optional<RemoteFile> describe_if_present(const Address& address);

/// Downloads the file at its commit and verifies its size and hash. On failure, `target` is unchanged.
void download(const RemoteFile& file, const fs::path& target);

}  // namespace cleanfold::checkpoints::hub
