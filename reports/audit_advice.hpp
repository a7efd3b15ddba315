#pragma once

#include "reports/summary.hpp"

// The audit's findings, and the subgroups that stand out, in words.
namespace cleanfold::reports {

/// `the column "site"`, or `the image size`.
std::string name_of(const Shortcut& shortcut);
std::string advice_on(const Shortcut& shortcut);
std::string advice_on(const LabelError& error);

/// A line for each of the strongest shortcuts, one for the doubted labels, and one for each arm and column of
/// metrics.by in which two subgroups that are not small have intervals that do not overlap.
std::vector<std::string> audit_remarks(const Summary& summary);

}  // namespace cleanfold::reports
