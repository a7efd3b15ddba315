#pragma once

#include <string>

#include "base/files.hpp"

/// The variables of Hugging Face's own client, with its defaults and its order of precedence.
namespace cleanfold::hub {

/// Absolute. Throws InputError if no variable gives one, not even HOME.
fs::path cache_folder();
bool offline();
/// Without a final slash.
std::string endpoint();
/// Empty if there is none.
std::string token();

/// The longest wait for a file's description, and the longest pause in its download.
long metadata_timeout_seconds();
long download_timeout_seconds();

}  // namespace cleanfold::hub
