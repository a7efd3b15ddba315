#pragma once

#include "checkpoints/safetensors.hpp"

namespace cleanfold {

/// The weights in a safetensors file, or in one that torch.save wrote, as a zip or in the format before
/// that. They may be nested under a key such as "state_dict" or "model". The format is told from the content,
/// and nothing in the file is executed. The tensors must not be written to. Throws InputError.
TensorFile read_weights(const fs::path& file);

}  // namespace cleanfold
