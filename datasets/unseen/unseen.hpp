#pragma once

#include "datasets/copies/grid.hpp"
#include "datasets/unseen/trained_inputs.hpp"

namespace cleanfold::datasets {

/// The settings and data that some folds were trained with.
struct TrainingContext {
  const settings::Settings& settings;
  const tasks::Samples& samples;
  const std::vector<tasks::Feature>& features;
  const TrainedInputs& inputs;
  std::vector<tasks::Feature> covariates;
};

/// Data to predict. Its samples use the training's classes. For a graph, every node is a sample.
struct InferenceData {
  Dataset data;                // an unlabelled sample has class 0 or zero targets; a group may be blank
  std::vector<bool> labelled;  // for each sample
  fs::path path;
  copies::Shape stored_shape{};  // thumbnail_shape() of the samples before preprocessing

  /// A hash of everything in this data that affects predictions and scores.
  std::string hash() const;
};

/// Reads `path` as load_dataset() read the training data, but skips the checks that only training needs.
/// Every problem goes to `problems`. After an error, the result is empty.
std::optional<InferenceData> load_unseen(const fs::path& path, const TrainingContext& training,
                                         const fs::path& cache_dir, Depth depth, Problems& problems);

}  // namespace cleanfold::datasets
