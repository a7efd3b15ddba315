#pragma once

#include "datasets/unseen/unseen.hpp"
#include "planning/plan.hpp"

namespace cleanfold::planning {

/// The samples of a data set that a network has seen, directly or through another sample of their group.
struct LeakedSamples {
  std::vector<std::string> ids;        // all such samples, in the data's order
  std::vector<std::string> identical;  // the ids of the samples that were seen directly
  std::vector<std::string> groups;
  std::vector<std::pair<std::string, std::string>>
      copies;  // the ids of a copy and of the image that was seen

  /// `2 groups (p1, p7) and 1 identical sample (a.png)`.
  std::string describe() const;
  /// Adds `row` if the network has seen the sample, a copy of it or its group. `readings` has the data's
  /// SampleHashes for each preprocessing.
  void add_if_seen(const datasets::SeenSamples& seen, const tasks::Samples& samples,
                   const std::vector<datasets::SampleHashes>& readings, int row);
};

/// Adds the fold's training and validation samples.
void add_fold(datasets::SeenSamples& seen, const records::RunRecord& run, const records::FoldKey& key,
              const datasets::SampleHashes& traces);

/// Adds the samples of `unseen` that are copies of images that these folds trained or validated on. The folds
/// must have the same data. Logs a note if some of those images can no longer be read.
void add_copies(datasets::SeenSamples& seen, const records::RunRecord& run,
                const std::vector<records::FoldKey>& keys, const datasets::TrainedInputs& inputs,
                const datasets::InferenceData& unseen);

/// Adds the training samples of the folds that produced these weights, and their copies in `unseen`, if the
/// folds' runs still exist.
void add_pretraining(datasets::SeenSamples& seen, const fs::path& weights,
                     const datasets::InferenceData& unseen);
/// Adds the samples of `data` that the weights' provenance metadata lists as trained on.
void add_provenance(datasets::SeenSamples& seen, const fs::path& weights, const datasets::Dataset& data);

/// Reads data.test as an arm's folds will, and warns of samples, copies or groups that are also in the
/// training data, whose cache is `training_cache`.
std::optional<datasets::InferenceData> check_test_data(const datasets::TrainingContext& training,
                                                       const fs::path& training_cache,
                                                       const fs::path& cache_dir, datasets::Depth depth,
                                                       Problems& problems);

/// Adds an error at `where` if the arm's pretrained weights were trained on samples of `data` that a chosen
/// fold holds out. Covers weights from a cleanfold fold, also as a copy or through a chain of folds.
void check_pretraining(const Plan& plan, std::size_t arm, const datasets::Dataset& data,
                       const std::string& where, Problems& problems);

}  // namespace cleanfold::planning
