#pragma once

#include <map>
#include <utility>

#include "reports/compared_arms.hpp"
#include "reports/summary.hpp"

namespace cleanfold {

/// The held-out predictions of an arm's folds that are done, by repeat and fold.
using FoldOutputs = std::map<std::pair<int, int>, Outputs>;

/// A fold whose predictions are gone is left out.
FoldOutputs read_fold_outputs(const RunRecord& run, const ArmSummary& arm);

/// For each repeat, the folds that `also_in` has too, joined.
std::vector<Outputs> pool_by_repeat(const FoldOutputs& folds, const FoldOutputs& also_in);

/// The repeat that covers the most samples, the first of equals.
std::size_t fullest_repeat(const std::vector<Outputs>& repeats);

/// Adds what follows from the predictions, of which `outputs` has each arm's: `out_of_fold` to each arm
/// and comparison that has any, and for two classes `delong` to each such comparison. Two arms are compared
/// on the folds that both have.
void add_out_of_fold(Summary& summary, const RunRecord& run, const std::vector<FoldOutputs>& outputs);

}  // namespace cleanfold
