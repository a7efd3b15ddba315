#pragma once

#include "planning/defaults.hpp"
#include "planning/plan.hpp"
#include "settings/experiment.hpp"

namespace cleanfold::planning {

/// Resolves preprocess.normalize = "auto" for a network that brings trained weights. They expect a certain
/// pixel scale, which nothing records. So raw images and volumes are an error, unless one of the arm's
/// `begun` recipes already used them unscaled. Any other data stays as it is.
void require_known_scale(const settings::Arm& arm, const datasets::Dataset& data,
                         const std::vector<const records::Recipe*>& begun, records::Recipe& recipe,
                         Problems& problems);

/// Resolves each `auto` that depends on the settings and the data, then runs the checks that need those
/// values.
void resolve_from_data(settings::Arm& arm, const datasets::Dataset& data, Problems& problems);

/// Resolves the device, the ranks, the threads and the precision. A continued run keeps the values in
/// `earlier`. `gpus` and `driver_fault` describe this host; see Inspection.
void resolve_hardware(Plan& plan, const std::optional<records::RunRecord>& earlier, std::optional<int> jobs,
                      const Json& gpus, Problems& problems, const std::string& driver_fault = "");

}  // namespace cleanfold::planning
