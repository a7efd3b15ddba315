#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace cleanfold {

/// Pretrained weights on this machine.
struct WeightsFiles {
  fs::path weights;
  /// config.json, if the model has one beside its weights. timm keeps the input's statistics there.
  std::optional<fs::path> config;
};

/// Finds `source`: a file, a folder that holds model.safetensors, or hf://OWNER/NAME[@REVISION][/FILE],
/// which is taken from the Hugging Face hub's cache or downloaded into it. Throws InputError.
WeightsFiles fetch_weights(const std::string& source);

}  // namespace cleanfold
