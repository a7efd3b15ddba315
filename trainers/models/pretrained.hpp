#pragma once

#include "base/problems.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// The weights are those of another network.
struct WeightsMismatch : InputError {
  WeightsMismatch(const std::string& message, std::string advice)
      : InputError(message), remedy(std::move(advice)) {}

  std::string remedy;  // empty if the tensors do not tell which network they are for
};

/// Removes the name parts that DataParallel and torch.compile insert, at any level.
std::string without_wrappers(const std::string& name);

struct PretrainedFile : checkpoints::TensorFile {
  bool offers_head = false;
};

/// The file of model.pretrained. nnU-Net's weights are converted if the network is the built-in U-Net.
PretrainedFile read_pretrained(const fs::path& file, const settings::Settings& settings);

/// Loads the weights in `file` into the model's backbone, and notes what was loaded, adapted and left out:
/// - wrapper prefixes such as `module.` are dropped;
/// - the head keeps its new weights, unless the file offers one with as many outputs;
/// - the first convolution is adapted to the model's input channels;
/// - position embeddings are interpolated to the model's grid of patches;
/// - 2-D filters are inflated for a 3-D model.
///
/// Throws WeightsMismatch, naming `source`, if the file lacks a backbone tensor or has extra layers in the
/// backbone.
void load_pretrained(Model& model, const PretrainedFile& file, const std::string& source);

}  // namespace cleanfold::trainers
