#pragma once

#include <string>

#include "base/files.hpp"

namespace cleanfold {

/// `cleanfold replay`: runs a saved step as it was recorded and once more as asked, and describes where the
/// two part. An empty `device` or `precision` means the recorded device and the next wider type.
std::string replay_incident(const fs::path& incident, const std::string& device,
                            const std::string& precision);

}  // namespace cleanfold
