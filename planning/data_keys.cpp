#include "planning/data_keys.hpp"

#include "base/machine.hpp"
#include "settings/schema.hpp"

namespace cleanfold::planning {

std::string data_key(const settings::Settings& settings) {
  std::string key;
  const Json values = settings::settings_to_json(settings);
  for (const auto& [name, value] : values.items()) {
    if ((name.starts_with("data.") || name.starts_with("preprocess.")) && name != "preprocess.normalize" &&
        name != "preprocess.crop")
      key += json_line(value);
  }
  return key;
}

fs::path cache_folder(const settings::Settings& settings, const fs::path& otherwise) {
  if (!settings.run.cache_dir.empty()) return settings.run.cache_dir;
  return fs::absolute(environment_variable("CLEANFOLD_CACHE").value_or(otherwise));
}

}  // namespace cleanfold::planning
