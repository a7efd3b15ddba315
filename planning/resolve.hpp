#pragma once

#include "planning/defaults.hpp"
#include "planning/plan.hpp"
#include "settings/experiment.hpp"

namespace cleanfold {

/// A model.file that keeps its weights expects its pixels at some scale, and the file does not say which. So
/// preprocess.normalize = "auto" is an error for raw images and volumes, unless the arm has `begun` with
/// them. Call it before resolve_from_data().
void require_known_scale(const Arm& arm, const Dataset& data, const std::vector<const Recipe*>& begun,
                         Problems& problems);

/// Resolves each `auto` that follows from the settings and the data, and checks what can only be checked
/// then.
void resolve_from_data(Arm& arm, const Dataset& data, Problems& problems);

/// Resolves the device, the ranks, the threads and the precision. Whatever `earlier`, the run being
/// continued, has resolved stays as it is. `gpus` and `driver_fault` are this host's; see Inspection.
void resolve_hardware(Plan& plan, const std::optional<RunRecord>& earlier, std::optional<int> jobs,
                      const Json& gpus, Problems& problems, const std::string& driver_fault = "");

}  // namespace cleanfold
