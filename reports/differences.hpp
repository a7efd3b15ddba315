#pragma once

#include "reports/compared_arms.hpp"

namespace cleanfold {

/// The "differences" of a summary. Under "settings" and "environment", each key that can change a result and
/// is not the same for all arms has the value of each. "data" has a sentence for each two runs whose
/// samples are known to differ in content, or cannot be shown not to; if `reference` names an arm, only
/// for its run and each other one.
Json differences_between(const std::vector<ComparedArm>& compared_arms, const Json& reference);

/// Whether the two read and prepare their samples alike, and yet got other values.
bool content_differs(const ComparedArm& a, const ComparedArm& b);

/// A run's environment.json as one flat object: each version, and "devices" with their names.
Json environment_of(const RunRecord& run);

}  // namespace cleanfold
