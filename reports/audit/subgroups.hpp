#pragma once

#include "reports/out_of_fold.hpp"
#include "tasks/attribute.hpp"

namespace cleanfold::reports {

/// The row whose attributes count for `row`: itself, or with bags the first sample of its bag.
std::vector<int> describing_rows(const tasks::Samples& samples, bool has_bags);

/// The arm's pooled scores for each level that has predictions.
Breakdown break_down(const records::RunRecord& run, const Summary& summary, const ArmSummary& arm,
                     const FoldOutputs& outputs, const tasks::Attribute& attribute);

/// Counts bags if all arms have them.
std::vector<CohortRow> cohort_by_fold(const records::RunRecord& run, const Summary& summary,
                                      const std::vector<tasks::Attribute>& attributes);

}  // namespace cleanfold::reports
