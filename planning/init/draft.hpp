#pragma once

#include <array>
#include <map>
#include <string>

#include "planning/defaults.hpp"

namespace cleanfold::planning {

/// An experiment file being built: settings, each with a comment that gives the reason.
class Draft {
 public:
  void set(const std::string& key, Json value, std::string comment = "");
  /// Adds a commented-out line, unless the key is set.
  void suggest(const std::string& key, Json value, std::string comment);
  /// Comments the line out, if the key is set.
  void withdraw(const std::string& key, std::string comment);
  bool has(const std::string& key) const;

  settings::Settings settings() const;
  /// The TOML text, with the settings in the order of docs/settings.md.
  std::string text() const;

  std::string preface;                         // a comment before the settings
  std::array<double, 3> kept_shares{1, 1, 1};  // of z, y and x, that preprocess.crop leaves of a usual sample

 private:
  struct Line {
    Json value;
    std::string comment;
    bool active = true;
  };

  std::map<std::string, Line> lines_;
};

/// The arm's table, as TOML.
std::string arm_text(const Proposal::Arm& arm);

}  // namespace cleanfold::planning
