#pragma once

#include <string>
#include <vector>

#include "reports/summary.hpp"

namespace cleanfold::reports {

// The plain-text notes that accompany a summary's tables.

/// What may make the conclusion wrong: failures, warnings, recoveries, amendments, differences in the data,
/// and what the audit found.
std::vector<std::string> threats(const Summary& summary);
/// What else happened: tuned choices, copies that were kept together, harmless overflows.
std::vector<std::string> asides(const Summary& summary);
/// The asides, and then the threats.
std::vector<std::string> run_remarks(const Summary& summary);
/// "a threshold of 0.5".
std::string describe_threshold(const settings::ThresholdRule& rule);
/// "the mean of its samples' predictions".
std::string describe_group_rules(const tasks::GroupRules& rules);
/// What is scored, and what the intervals and tests assume.
std::vector<std::string> statistics_notes(const Summary& summary);
/// Describes the copies and groups that the folds divide, as text to follow `leak_verdict`. Empty without
/// leaks.
std::string describe_leaks(const Summary& summary);
inline constexpr const char* leak_verdict = "A leak is likely to inflate these scores:";
/// A sentence for each pair of arms that has a fold in common, and one for the leaks.
std::vector<std::string> conclusions(const Summary& summary);
/// The notes, the remarks and last the conclusions.
std::vector<std::string> all_notes(const Summary& summary);

/// "train.lr = 0.001, model.dropout = 0.1" for a candidate of [tune].
std::string describe_choice(const Json& settings);

}  // namespace cleanfold::reports
