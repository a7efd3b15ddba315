#pragma once

#include <string>

#include "reports/compared_arms.hpp"
#include "reports/summary.hpp"

namespace cleanfold {

/// With more arms than this, the pairs are too many to read, and correcting for them all costs power.
inline constexpr std::size_t few_arms = 6;

/// The arm that the user chose as the reference; else none for a few arms; else the first with
/// enough scores to be tested. It never depends on how high a score is, which would bias the tests.
std::optional<std::string> reference_arm(const Summary& summary,
                                         const std::vector<ComparedArm>& compared_arms);

/// Compares each arm against the reference, or if there is none against each arm
/// before it, on the primary metric, paired over the folds that both have scored. The interval and the
/// two-sided p are those of Nadeau and Bengio's corrected t-test, as folds share training data and a plain
/// t-test would find differences that are not there. `p_holm` allows for the number of comparisons.
std::vector<Comparison> compare_arms(const Summary& summary);

/// At 5%, after Holm's correction.
bool is_significant(const Comparison& comparison);

/// Better, worse, or not distinguishable: "pretrained is better than scratch".
std::string verdict_of(const Comparison& comparison);
/// The figures behind the verdict, up to the full stop.
std::string evidence_of(const Comparison& comparison);
/// Both, as one plain sentence.
std::string describe_comparison(const Comparison& comparison);

}  // namespace cleanfold
