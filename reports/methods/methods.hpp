#pragma once

#include "reports/summary.hpp"

namespace cleanfold {

/// What was done, in plain text for a paper: a paragraph each on the data and folds, the training, and the
/// scoring. What all arms share is said once, and a tuned setting is given with all its candidates.
std::vector<std::string> methods_paragraphs(const RunRecord& run, const Summary& summary);

}  // namespace cleanfold
