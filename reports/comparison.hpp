#pragma once

#include <string>

#include "base/json.hpp"
#include "reports/compared_arms.hpp"

namespace cleanfold {

/// With more arms than this, the pairs are too many to read, and correcting for them all costs power.
inline constexpr std::size_t few_arms = 6;

/// The "reference" of a summary: the arm that the user chose; else null for a few arms; else the first with
/// enough scores to be tested. It never depends on how high a score is, which would bias the tests.
Json reference_arm(const Json& summary, const std::vector<ComparedArm>& compared_arms);

/// The "comparisons" of a summary: each arm against the reference, or if there is none against each arm
/// before it, on the primary metric, paired over the folds that both have scored. The interval and the
/// two-sided p are those of Nadeau and Bengio's corrected t-test, as folds share training data and a plain
/// t-test would find differences that are not there. "p_holm" allows for the number of comparisons.
Json compare_arms(const Json& summary);

/// At 5%, after Holm's correction.
bool is_significant(const Json& comparison);

/// Better, worse, or not distinguishable: "pretrained is better than scratch".
std::string verdict_of(const Json& comparison);
/// The figures behind the verdict, up to the full stop.
std::string evidence_of(const Json& comparison);
/// Both, as one plain sentence.
std::string describe_comparison(const Json& comparison);

}  // namespace cleanfold
