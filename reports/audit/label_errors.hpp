#pragma once

#include "reports/out_of_fold.hpp"

namespace cleanfold::reports {

/// Sets the audit's `judges` and `label_errors`, for a task that classifies samples. After confident learning
/// (Northcutt, Jiang and Chuang), a label is doubted if, in the mean of the judges' held-out predictions:
/// - it has less than a quarter of the probability that it has on average where it is given; and
/// - another class has at least nine tenths of its own such average; and
/// - its class is told from the others with an AUC of at least 0.75.
/// The judges are the arms whose AUC is within 0.03 of the best. If the scores count groups, so does this.
void find_label_errors(const records::RunRecord& run, const std::vector<FoldOutputs>& outputs,
                       Summary& summary);

/// RUN/label-errors.csv.
std::string label_errors_csv(const records::RunRecord& run, const Audit& audit);

}  // namespace cleanfold::reports
