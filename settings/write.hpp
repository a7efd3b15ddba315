#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "settings/experiment.hpp"

namespace cleanfold::settings {

inline constexpr std::string_view resolved_file_header = "# Every setting, as cleanfold resolved it.\n";

/// An experiment file that lists every setting. It loads to the same arms from any folder.
std::string resolved_toml(const std::vector<Arm>& arms);

/// The text of docs/settings.md.
std::string settings_reference();

}  // namespace cleanfold::settings
