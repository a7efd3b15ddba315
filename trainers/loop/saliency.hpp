#pragma once

#include "trainers/loop/fold.hpp"

namespace cleanfold::trainers {

/// Writes the fold's previews.json: for each of the notable_cases() among `held_out`, how strongly the
/// prediction responds to each part of the image. In a bag, the image is the one with the most attention.
/// Does nothing for samples that are no images. Leaves the model in evaluation mode, with its weights
/// unchanged.
void publish_saliency(Fold& fold, const tasks::Outputs& held_out);

}  // namespace cleanfold::trainers
