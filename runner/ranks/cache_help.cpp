#include "runner/ranks/cache_help.hpp"

#include <map>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "datasets/loading/cache_helper.hpp"
#include "planning/data_keys.hpp"
#include "settings/experiment.hpp"

namespace cleanfold::runner {

std::jthread help_with_caches(const planning::RunOptions& options, const fs::path& default_cache) {
  return std::jthread([options, default_cache](const std::stop_token& stop) {
    try {
      std::map<std::string, datasets::CacheHelper> helpers;
      for (const settings::Arm& arm : settings::load_experiment(options.experiment, options.overrides).arms)
        helpers.try_emplace(planning::data_key(arm.settings), arm.settings,
                            planning::cache_folder(arm.settings, default_cache));
      for (; !stop.stop_requested(); sleep_seconds(0.1)) {
        for (auto& entry : helpers) entry.second.help(stop);
      }
    } catch (const InputError&) {
      return;  // rank 0 meets the same error and reports it once
    } catch (const std::exception& error) {
      log::warn("a rank on {} leaves the cache to the others: {}", host_name(), error.what());
    }
  });
}

}  // namespace cleanfold::runner
