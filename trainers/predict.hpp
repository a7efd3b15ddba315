#pragma once

#include "base/files.hpp"

namespace cleanfold::trainers {

/// Applies folds of the run in `trained` to new samples, in fp32.
///
/// `request` is a folder with a run.json of those samples. Its amendments name the folds, each with the
/// settings that it was trained with and the new samples' cache. The answer, `request`/ensemble.json, has for
/// each of its "rows" the folds' mean "values" and any "log_odds", as in Outputs, and their "disagreement":
///
/// - classes: the share of folds whose own class is not the ensemble's;
/// - labels and targets: the folds' standard deviation, averaged over the outputs;
/// - segmentation: one minus the mean Dice of a fold's mask with the ensemble's, which goes into
///   `request`/masks.
void predict_ensemble(const fs::path& request, const fs::path& trained);

}  // namespace cleanfold::trainers
