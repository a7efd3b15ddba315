#pragma once

#include <filesystem>
#include <string>

#include "settings/experiment.hpp"
#include "settings/schema.hpp"

namespace cleanfold::settings {

/// One `key = value` of an experiment file or of the command line.
struct Assignment {
  std::string arm;  // empty: every arm
  std::string key;
  Json value;
  std::string origin;            // "exp.toml:12" or "--set"
  std::filesystem::path folder;  // the base of relative paths
};

/// Whether some setting's key begins with `key` and a dot.
bool is_section(const std::string& key);

/// The declaration of the assigned key. For an unknown key, returns null and adds an error with a suggestion.
const Declaration* declaration_of(const Assignment& assignment, Problems& problems);

/// Stores the value and its origin in the arm. For an invalid value, adds an error and returns false.
bool assign(const Assignment& assignment, Arm& arm, Problems& problems);

}  // namespace cleanfold::settings
