#pragma once

#include <string>

#include "base/json.hpp"

namespace cleanfold {

/// The "comparisons" of a summary: each arm against each one before it, on the primary metric, paired over
/// the folds that both have scored. The interval and the two-sided p are those of Nadeau and Bengio's
/// corrected t-test, as folds share training data and a plain t-test would find differences that are not
/// there. "p_holm" allows for the number of comparisons.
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
