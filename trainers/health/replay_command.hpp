#pragma once

#include <string>

#include "base/files.hpp"

namespace cleanfold::trainers {

/// `cleanfold replay`: runs a saved step as recorded, then with the given device and precision, and describes
/// where the two runs first differ. An empty `device` means the recorded device. An empty `precision` means
/// the next wider type, or the recorded type if `device` is given.
std::string replay_incident(const fs::path& incident, const std::string& device,
                            const std::string& precision);

}  // namespace cleanfold::trainers
