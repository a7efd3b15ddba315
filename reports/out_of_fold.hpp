#pragma once

#include <map>
#include <utility>

#include "reports/compared_arms.hpp"
#include "reports/summary.hpp"

namespace cleanfold::reports {

/// The held-out predictions of an arm's folds that are done, by repeat and fold.
using FoldOutputs = std::map<std::pair<int, int>, tasks::Outputs>;

/// Skips a fold whose predictions file is missing.
FoldOutputs read_fold_outputs(const records::RunRecord& run, const ArmSummary& arm);

/// For each repeat, concatenates the outputs of the folds that are also in `also_in`.
std::vector<tasks::Outputs> pool_by_repeat(const FoldOutputs& folds, const FoldOutputs& also_in);

/// The repeat that covers the most samples. In a tie, the first wins.
std::size_t fullest_repeat(const std::vector<tasks::Outputs>& repeats);

/// Adds the statistics that need predictions; `outputs` has one entry for each arm. Sets `out_of_fold` in
/// each arm and comparison that has predictions, with the arm's `pooled` and `decision_curve`, and for two
/// classes the comparison's `delong`. Two arms are compared on the folds that both have.
void add_out_of_fold(Summary& summary, const records::RunRecord& run,
                     const std::vector<FoldOutputs>& outputs);

/// `a` minus `b`, with paired resamples. Empty unless both have scored the same data.test.
std::optional<TestComparison> compare_on_test(const ComparedArm& a, const ComparedArm& b,
                                              const std::string& metric);

}  // namespace cleanfold::reports
