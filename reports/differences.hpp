#pragma once

#include "reports/compared_arms.hpp"
#include "reports/summary.hpp"

namespace cleanfold {

/// Each setting that can change a result, and each part of the environment, that is not the same for all
/// arms. If there is a `reference` arm, the data of its run is compared with each other run's; else that of
/// every two runs.
ArmDifferences differences_between(const std::vector<ComparedArm>& compared_arms,
                                   const std::optional<std::string>& reference);

/// Whether the two read and prepare their samples alike, and yet got other values.
bool content_differs(const ComparedArm& a, const ComparedArm& b);

/// A run's environment.json as one flat object: each version, and "devices" with their names.
Json environment_of(const RunRecord& run);

}  // namespace cleanfold
