#pragma once

#include "reports/compared_arms.hpp"
#include "reports/summary.hpp"

namespace cleanfold::reports {

/// The settings that can change a result, and the parts of the environment, that differ between arms. With a
/// `reference` arm, its run's data is compared with each other run's data. Otherwise all pairs of runs are
/// compared.
ArmDifferences differences_between(const std::vector<ComparedArm>& compared_arms,
                                   const std::optional<std::string>& reference);

/// Whether the two arms have the same data and preprocessing settings, but different sample values.
bool content_differs(const ComparedArm& a, const ComparedArm& b);

/// A run's environment.json as one flat object: each version, and "devices" with their names.
Json environment_of(const records::RunRecord& run);

}  // namespace cleanfold::reports
