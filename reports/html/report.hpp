#pragma once

#include "reports/gather.hpp"

namespace cleanfold {

/// report.html: one file that loads nothing, for a run in any state. The same run directory gives the same
/// bytes.
std::string html_report(const RunRecord& run, const Results& results);

}  // namespace cleanfold
