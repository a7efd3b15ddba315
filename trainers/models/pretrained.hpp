#pragma once

#include "trainers/models/model.hpp"

namespace cleanfold {

/// Gives the model's backbone the weights in `file`, and notes what was loaded, adapted and left out.
/// Wrapper prefixes such as `module.` are dropped, the head keeps its new weights, and the first
/// convolution is adapted to the model's input channels. 2-D filters are inflated for a 3-D model. Throws
/// InputError, naming `source`, unless the file has every tensor of the backbone and no further layers inside
/// it.
void load_pretrained(Model& model, const TensorMap& file, const std::string& source);

}  // namespace cleanfold
