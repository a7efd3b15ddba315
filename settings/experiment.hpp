#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/problems.hpp"
#include "settings/settings.hpp"

namespace cleanfold::settings {

struct Arm {
  std::string name;
  Settings settings;
  /// Where each key that is not at its default was set: "exp.toml:12" or "--set".
  std::map<std::string, std::string> origins;
  /// The candidates of [tune], each a flat object of keys and values: every combination, with the last key
  /// changing fastest. `settings` has the first one's values. Empty if the arm is not tuned.
  std::vector<Json> tune;

  /// "exp.toml:12: train.lr", or the key alone if it was not set.
  std::string where(const std::string& key) const;
};

inline constexpr std::size_t max_arms = 1024;

struct Experiment {
  std::vector<Arm> arms;  // in the file's order, each multiplied by [sweep]; "main" if it has none
  /// The (key, origin) pairs from the file that get a warning if no arm uses the key.
  std::vector<std::pair<std::string, std::string>> written;
};

/// Reads an experiment file. Each of `overrides` is KEY=VALUE. Priority, highest first: `overrides`, the
/// arm's own table, the rest of the file. Throws one InputError that lists every bad setting.
Experiment load_experiment(const std::filesystem::path& file, const std::vector<std::string>& overrides);

/// Refuses settings that contradict each other.
void check_rules(const Arm& arm, Problems& problems);

/// Warns of settings that no arm uses, and of values that are allowed but known to cause trouble. Call it
/// after every `auto` is resolved.
void warn_about_settings(const Experiment& experiment, Problems& problems);

}  // namespace cleanfold::settings
