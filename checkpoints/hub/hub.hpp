#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace cleanfold::checkpoints {

/// Whether `source` names a model on the hub, and not a local file.
bool is_on_hub(const std::string& source);

/// The local path of `source`, which is one of:
/// - a file;
/// - a folder that holds model.safetensors;
/// - hf://OWNER/NAME[@REVISION][/FILE], taken from the Hugging Face cache or downloaded into it.
///
/// A file from the hub is verified against the hub's hash. Throws InputError.
fs::path fetch_weights(const std::string& source);

/// The file `name` in the folder of the weights that fetch_weights() found, if the model has that file. The
/// result does not depend on which program filled the cache: if the cache has no record of the file, the hub
/// is asked. Throws InputError if that request fails.
std::optional<fs::path> fetch_beside(const std::string& source, const std::string& name);

}  // namespace cleanfold::checkpoints
