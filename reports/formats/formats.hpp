#pragma once

#include <string>
#include <vector>

#include "reports/summary.hpp"

namespace cleanfold::reports {

/// "text", "markdown", "csv", "latex" and "json".
const std::vector<std::string>& summary_formats();

/// All tables of a summary with their notes and conclusions, in one of summary_formats().
std::string format_summary(const Summary& summary, const std::string& format);

/// One table with a row for each figure and note, and numbers at full precision.
std::string summary_csv(const Summary& summary);

}  // namespace cleanfold::reports
