#pragma once

#include "reports/summary_tables.hpp"

namespace cleanfold::reports {

/// "120", "120 in 40 groups" or "12 groups (small)".
std::string size_of(const Subgroup& subgroup, const Summary& summary);

/// A row for each subgroup of these breakdowns, which are one for each of the first arms, by one attribute.
ResultTable breakdown_table(const Summary& summary, const std::vector<Breakdown>& of_arms);
/// The breakdown_table() of each column of metrics.by.
std::vector<ResultTable> subgroup_tables(const Summary& summary);
/// The levels of metrics.by in each fold.
ResultTable cohort_table(const Summary& summary);

}  // namespace cleanfold::reports
