#pragma once

#include "datasets/layouts/layout.hpp"
#include "datasets/unseen/unseen.hpp"

namespace cleanfold::datasets {

/// The training's settings, with `path` as data.path and the training's mask values. No column is required.
settings::Settings settings_for_unseen(const fs::path& path, const TrainingContext& training);

/// Lists the samples of data.path, and sets each role whose column exists. For a table of features, the
/// source is not opened yet.
Listing list_unseen(const settings::Settings& settings, const TrainingContext& training, Problems& problems);

/// Lists one image or scan, or a folder of them at any depth. Folders named like classes give the labels, and
/// labelsTs gives the masks of imagesTs.
Listing list_loose_files(const settings::Settings& settings, const TrainingContext& training,
                         Problems& problems);

/// Sets the labels or targets of `unseen`, and which samples are labelled. The classes must be set already.
/// Unless `ignore_missing`, a sample that lacks one of several targets counts as unlabelled.
void read_known_labels(const Table& table, const Roles& roles, bool ignore_missing, InferenceData& unseen,
                       Problems& problems);

}  // namespace cleanfold::datasets
