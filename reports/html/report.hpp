#pragma once

#include "reports/gathering/gather.hpp"

namespace cleanfold::reports {

/// report.html: one file that loads nothing, for a run in any state. The same run directory gives the same
/// bytes.
std::string html_report(const records::RunRecord& run, const Results& results);

}  // namespace cleanfold::reports
