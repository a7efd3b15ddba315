#pragma once

#include "reports/out_of_fold.hpp"

namespace cleanfold {

struct Results {
  Summary summary;
  std::vector<FoldOutputs> outputs;  // for each of its arms
};

/// All that can be said without reading a prediction.
Summary summarize_folds(const std::vector<ComparedArm>& compared_arms, const std::string& metric);

/// From what the folds have written so far, with `metric` as the primary one. Changes nothing.
/// Throws InputError if a result is not its run's own.
Results gather_results(const std::vector<ComparedArm>& compared_arms, const std::string& metric);
Results gather_results(const RunRecord& run);

}  // namespace cleanfold
