#pragma once

#include "configs/schema/experiment.hpp"
#include "runner/plan/plan.hpp"

namespace cleanfold {

/// Gives a setting this value if it is "auto".
inline void resolve(std::string& setting, const std::string& value) {
  if (setting == "auto") setting = value;
}

/// Resolves each `auto` that follows from the settings and the data, and checks what can only be checked
/// then.
void resolve_from_data(Arm& arm, const Dataset& data, Problems& problems);

/// Resolves the device, the ranks, the threads and the precision. Whatever `earlier`, the run being
/// continued, has resolved stays as it is.
void resolve_hardware(Plan& plan, const std::optional<RunRecord>& earlier, std::optional<int> jobs,
                      const Json& gpus, Problems& problems);

}  // namespace cleanfold
