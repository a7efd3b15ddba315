#pragma once

#include "checkpoints/safetensors.hpp"

namespace cleanfold::checkpoints {

/// Reads weights from a safetensors file or a torch.save file (zip or legacy format). The state dict may be
/// nested under a key such as "state_dict" or "model". The format is detected from the content, and nothing
/// in the file is executed. The tensors are read-only. Throws InputError.
TensorFile read_weights(const fs::path& file);

}  // namespace cleanfold::checkpoints
