#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/dataset.hpp"
#include "datasets/sources/file_list.hpp"
#include "planning/init/column_facts.hpp"
#include "planning/init/draft.hpp"

namespace cleanfold {

// The steps of propose_experiment(). Each writes what it decides into the draft, with its reason.

/// What data.path should be, given what the user pointed at.
struct Located {
  fs::path path;
  fs::path table;  // a table in a folder that may be data by itself; `path` is then that folder
};
Located locate_data(const fs::path& given);

/// The one list of edges beside a table, whose first ends are ids of its nodes.
std::optional<fs::path> edge_list_beside(const fs::path& table, const std::vector<std::string>& ids);
/// The one .npy file beside it.
std::optional<fs::path> array_beside(const fs::path& table);

/// If no column has paths that exist, but one names files below `folder`: with a column for each path with
/// braces that finds them.
Table with_found_paths(Table table, const fs::path& folder);
/// Takes the columns of paths out of `columns`. Returns that of the samples, if any.
std::optional<ColumnFacts> guess_files(Columns& columns, Draft& draft);
/// Takes the group, id and fold columns out, and others like them. Returns those others.
Columns guess_identities(const Table& table, Columns& columns, Draft& draft);
/// Groups that only the loaded data shows, as in its paths or in DICOM's patient ids.
void guess_subjects(const Dataset& data, Draft& draft);
/// Takes the label's columns out, and sets the task. Throws InputError if no column can be the label.
void guess_targets(const Table& table, Columns& columns, Draft& draft);
/// Of two classes, the one that is called a finding, or is not called normal or the like; else the rarer.
void guess_positive(const Samples& samples, Draft& draft);
/// Of a table of features: sets aside the `unused` columns, and those that cannot be features.
void guess_features(const Table& table, Columns& columns, Columns unused, Draft& draft);

/// Size, spacing, window and normalisation, from some of the files.
void guess_preprocessing(const FileList& list, const std::vector<std::string>& modalities, Draft& draft);
/// A window and a normalisation for each channel of one sample's files: by its name in `modalities`, as in
/// nnU-Net's "channel_names", else by its header and its values.
void guess_intensities(const std::vector<ListedFile>& files, const std::vector<std::string>& modalities,
                       Draft& draft);
/// For images of one [y, x] that are in an array.
void guess_image_size(const std::vector<double>& size, Draft& draft);

/// The model and its training. Returns the arms, as TOML.
std::string guess_training(const Dataset& data, Draft& draft);

}  // namespace cleanfold
