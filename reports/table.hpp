#pragma once

#include <string>

#include "reports/summary.hpp"

namespace cleanfold::reports {

/// A summary as text: the primary metric and the health of each fold in each arm, the means of all metrics,
/// the bootstrap, and then every failure, warning, recovery and amendment in words, and the comparisons.
/// `in_full` adds every metric's interval, the cohort, and how the arms differ.
std::string summary_table(const Summary& summary, bool in_full = false);

/// "auc 0.912, healthy" for a fold that is done.
std::string describe_result(const records::FoldResult& fold, const std::string& metric);

/// "epoch 3/10, 25 s left, loss 0.412".
std::string describe_progress(const records::Progress& progress);

}  // namespace cleanfold::reports
