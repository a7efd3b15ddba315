#pragma once

#include "reports/out_of_fold.hpp"

namespace cleanfold::reports {

/// Adds the subgroups, the cohort and the audit to a summary that has its out-of-fold figures. Changes no
/// score.
void add_subgroups_and_audit(Summary& summary, const records::RunRecord& run,
                             const std::vector<FoldOutputs>& outputs);

}  // namespace cleanfold::reports
