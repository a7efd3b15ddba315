#pragma once

#include "reports/summary.hpp"

namespace cleanfold::reports {

/// The methods text for a paper, in plain text: one paragraph each on the data and folds, the training, and
/// the scoring. Settings that all arms share appear once. A tuned setting is given with all its candidates.
std::vector<std::string> methods_paragraphs(const records::RunRecord& run, const Summary& summary);

}  // namespace cleanfold::reports
