#pragma once

#include "checkpoints/nnunet_plans.hpp"
#include "checkpoints/safetensors.hpp"

namespace cleanfold::trainers {

/// Empty unless the file is a whole checkpoint of nnU-Net's.
std::optional<checkpoints::NnUNetPlans> nnunet_plans_of(const checkpoints::TensorFile& file);

/// If the tensors are those of nnU-Net's plain or residual U-Net, makes the file one for the built-in U-Net:
/// - the tensors get its names, and the axes of the scans instead of nnU-Net's transposed ones;
/// - the metadata gets nnU-Net's normalisation.
///
/// Returns whether the head can be used too, which it cannot if it was trained on regions.
bool convert_nnunet_weights(checkpoints::TensorFile& file);

/// The settings of the built-in U-Net that has these tensors, by key, for samples with this many axes. Empty
/// if they are another network's.
Json unet_settings_for(const checkpoints::TensorMap& weights, std::size_t axes);

}  // namespace cleanfold::trainers
