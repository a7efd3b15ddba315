#pragma once

#include <string>

#include "base/files.hpp"
#include "settings/settings.hpp"

namespace cleanfold::planning {

/// Arms with equal keys read the same samples.
std::string data_key(const settings::Settings& settings);

/// run.cache_dir, else $CLEANFOLD_CACHE, else `otherwise`.
fs::path cache_folder(const settings::Settings& settings, const fs::path& otherwise);

}  // namespace cleanfold::planning
