#pragma once

#include <map>
#include <string>

#include "base/json.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// An experiment file in the making: settings, each with its reason.
class Draft {
 public:
  void set(const std::string& key, Json value, std::string comment = "");
  /// A line that is commented out, unless the key is set.
  void suggest(const std::string& key, Json value, std::string comment);
  /// Comments the line out, if the key is set.
  void withdraw(const std::string& key, std::string comment);
  bool has(const std::string& key) const;

  Settings settings() const;
  /// In the order of the settings' reference.
  std::string text() const;

 private:
  struct Line {
    Json value;
    std::string comment;
    bool active = true;
  };

  std::map<std::string, Line> lines_;
};

}  // namespace cleanfold
