#pragma once

#include "datasets/unseen/unseen.hpp"
#include "planning/plan.hpp"

namespace cleanfold {

/// The samples of some data that a network has seen: themselves, or others of their group.
struct Shared {
  std::vector<std::string> ids;        // of both kinds, in the data's order
  std::vector<std::string> identical;  // ids
  std::vector<std::string> groups;

  /// `2 groups (p1, p7) and 1 identical sample (a.png)`.
  std::string describe() const;
  /// Adds the sample if it is one of them. `readings` are the data's traces under each preprocessing.
  void consider(const SeenSamples& seen, const Samples& samples, const std::vector<Traces>& readings,
                int row);
};

/// Adds what the fold trained and validated on.
void add_fold(SeenSamples& seen, const RunRecord& run, const FoldKey& key, const Traces& traces);

/// Adds what the folds that made these weights trained on, if their runs are still there.
void add_pretraining(SeenSamples& seen, const fs::path& weights);
/// Adds the samples of `data` that the weights' own record of their training has.
void add_provenance(SeenSamples& seen, const fs::path& weights, const Dataset& data);

/// Reads data.test as an arm's folds will, and warns of what it shares with the arm's own data.
std::optional<Unseen> check_test_data(const Training& training, const fs::path& cache_dir, Depth depth,
                                      Problems& problems);

/// If the arm's weights come from a fold of a run, even by way of other folds or as a copy, and that fold has
/// seen what a chosen fold holds out of `data`, this is an error at `where`.
void check_pretraining(const Plan& plan, std::size_t arm, const Dataset& data, const std::string& where,
                       Problems& problems);

}  // namespace cleanfold
