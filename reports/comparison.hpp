#pragma once

#include <string>

#include "reports/compared_arms.hpp"
#include "reports/summary.hpp"

namespace cleanfold::reports {

/// With more arms, the pairs are too many to read, and correcting for all of them costs statistical power.
inline constexpr std::size_t few_arms = 6;

/// The arm that all others are compared with:
/// - the user's choice, if there is one;
/// - else none, with at most `few_arms` arms;
/// - else the first arm with enough scores for a test.
/// The choice never depends on how high a score is, which would bias the tests.
std::optional<std::string> reference_arm(const Summary& summary,
                                         const std::vector<ComparedArm>& compared_arms);

/// Compares each arm with the reference or, without a reference, with each earlier arm. Uses the primary
/// metric, paired over the folds that both arms have scored. The interval and the two-sided p come from
/// Nadeau and Bengio's corrected t-test, because folds share training data and a plain t-test would give
/// false positives. `p_holm` has Holm's correction for multiple comparisons.
std::vector<Comparison> compare_arms(const Summary& summary);

/// At 5%, after Holm's correction.
bool is_significant(const Comparison& comparison);

/// Better, worse, equivalent, or not distinguishable: "pretrained is better than scratch".
std::string verdict_of(const Comparison& comparison);
/// The numbers that support the verdict, as the rest of its sentence.
std::string evidence_of(const Comparison& comparison);
/// What a larger run could show, how likely the arms are equivalent, and their difference on data.test, as
/// far as those apply. May be empty.
std::string outlook_of(const Comparison& comparison);
/// verdict_of() and evidence_of() as one sentence.
std::string describe_comparison(const Comparison& comparison);

}  // namespace cleanfold::reports
