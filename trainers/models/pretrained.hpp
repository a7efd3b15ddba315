#pragma once

#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// Loads the weights in `file` into the model's backbone, and notes what was loaded, adapted and left out:
/// - wrapper prefixes such as `module.` are dropped;
/// - the head keeps its new weights;
/// - the first convolution is adapted to the model's input channels;
/// - 2-D filters are inflated for a 3-D model.
///
/// Throws InputError, naming `source`, if the file lacks a backbone tensor or has extra layers in the
/// backbone.
void load_pretrained(Model& model, const checkpoints::TensorMap& file, const std::string& source);

}  // namespace cleanfold::trainers
