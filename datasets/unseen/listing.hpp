#pragma once

#include "datasets/layouts/layout.hpp"
#include "datasets/unseen/unseen.hpp"

namespace cleanfold {

/// The training's settings, with `path` for its data and with the values of its masks. No column is required.
Settings settings_for_unseen(const fs::path& path, const Training& training);

/// The samples of data.path, with each role that it has a column for. A table of features has no source yet.
Listing list_unseen(const Settings& settings, const Training& training, Problems& problems);

/// A folder of images or scans at any depth, or one of them. Folders that are named like classes give labels,
/// and labelsTs gives masks to imagesTs.
Listing list_loose_files(const Settings& settings, const Training& training, Problems& problems);

/// Sets the labels or targets of `unseen`, whose classes are set, and which samples have any. Unless
/// `ignore_missing`, a sample that lacks one of several has none.
void read_known_labels(const Table& table, const Roles& roles, bool ignore_missing, Unseen& unseen,
                       Problems& problems);

}  // namespace cleanfold
