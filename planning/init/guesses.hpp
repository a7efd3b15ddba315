#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/dataset.hpp"
#include "datasets/sources/file_list.hpp"
#include "planning/defaults.hpp"
#include "planning/init/column_facts.hpp"
#include "planning/init/draft.hpp"

namespace cleanfold::planning {

// The steps of propose_experiment(). Each writes its decisions into the draft, with the reasons.

/// The data.path to use for the path that the user gave.
struct Located {
  fs::path path;
  fs::path table;  // set if `path` is a folder that may be data by itself but also holds a table
};
Located locate_data(const fs::path& given);

/// The edge list beside `table`, if exactly one file there has source nodes that are mostly among `ids`.
std::optional<fs::path> edge_list_beside(const fs::path& table, const std::vector<std::string>& ids);
/// The .npy file beside `table`, if there is exactly one.
std::optional<fs::path> array_beside(const fs::path& table);

/// If no column holds existing paths, but a column's cells appear in file names below `folder`, adds a column
/// for each path pattern, such as "images/{id}.png", that finds those files.
datasets::Table with_found_paths(datasets::Table table, const fs::path& folder);
/// Removes the path columns from `columns`. Returns the column with the samples' paths, if any.
std::optional<ColumnFacts> guess_files(Columns& columns, Draft& draft);
/// Removes the group, id and fold columns from `columns`, and similar columns too. Returns the similar ones.
Columns guess_identities(const datasets::Table& table, Columns& columns, Draft& draft);
/// Guesses groups from the loaded data, such as from its paths or its DICOM patient ids.
void guess_subjects(const datasets::Dataset& data, Draft& draft);
/// Removes the label columns from `columns`, and sets the task. Throws InputError if no column can be the
/// label.
void guess_targets(const datasets::Table& table, Columns& columns, Draft& draft);
/// Guesses the positive class of two: the one named like a finding, or not named like "normal"; else the
/// rarer.
void guess_positive(const tasks::Samples& samples, Draft& draft);
/// For a table of features: excludes the `unused` columns, and columns that cannot be features.
void guess_features(const datasets::Table& table, Columns& columns, Columns unused, Draft& draft);

/// Size, spacing, window and normalisation, from some of the files.
void guess_preprocessing(const datasets::FileList& list, const std::vector<std::string>& modalities,
                         Draft& draft);
/// For segmentation: whether cutting away the zeros around the samples is worth it, by a few of them.
void guess_cropping(const std::vector<datasets::ListedFile>& files, Draft& draft);
/// Guesses a window and a normalisation for each channel of one sample's files. Uses the channel's name in
/// `modalities` (nnU-Net's "channel_names") if there is one, else its header and its values.
void guess_intensities(const std::vector<datasets::ListedFile>& files,
                       const std::vector<std::string>& modalities, Draft& draft);
/// For images in an array, which all have this [y, x] size.
void guess_image_size(const std::vector<double>& size, Draft& draft);

/// Guesses the model and its training. Returns the arms, as TOML.
std::string guess_training(const datasets::Dataset& data, const Budget& budget, Draft& draft);

}  // namespace cleanfold::planning
