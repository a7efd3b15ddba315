#pragma once

#include <string>

#include "base/files.hpp"

/// The environment variables of huggingface_hub, with the same defaults and order of precedence.
namespace cleanfold::checkpoints::hub {

/// An absolute path. Throws InputError if no variable gives a folder, not even HOME.
fs::path cache_folder();
bool offline();
/// Without a final slash.
std::string endpoint();
/// Empty if there is none.
std::string token();

/// The longest wait for a file's metadata, and the longest stall during a download.
long metadata_timeout_seconds();
long download_timeout_seconds();

}  // namespace cleanfold::checkpoints::hub
