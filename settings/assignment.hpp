#pragma once

#include <filesystem>
#include <string>

#include "settings/experiment.hpp"
#include "settings/schema.hpp"

namespace cleanfold {

/// One `key = value` of an experiment file or of the command line.
struct Assignment {
  std::string arm;  // empty: every arm
  std::string key;
  Json value;
  std::string origin;            // "exp.toml:12" or "--set"
  std::filesystem::path folder;  // that a relative path starts from
};

/// Whether settings begin with `key` and a dot.
bool is_section(const std::string& key);

/// The setting that is assigned; null, with an error that suggests one, if there is none.
const Declaration* declaration_of(const Assignment& assignment, Problems& problems);

/// Stores the value and its origin in the arm, or reports why it cannot and returns false.
bool assign(const Assignment& assignment, Arm& arm, Problems& problems);

}  // namespace cleanfold
