#pragma once

#include "reports/out_of_fold.hpp"

namespace cleanfold::reports {

struct Results {
  Summary summary;
  std::vector<FoldOutputs> outputs;  // one for each arm of the summary
};

/// The parts of a summary that need no predictions.
Summary summarize_folds(const std::vector<ComparedArm>& compared_arms, const std::string& metric);

/// Gathers the results that the folds have written so far, with `metric` as the primary metric. Changes
/// nothing. Throws InputError if a result does not belong to its run.
Results gather_results(const std::vector<ComparedArm>& compared_arms, const std::string& metric);
Results gather_results(const records::RunRecord& run);

}  // namespace cleanfold::reports
