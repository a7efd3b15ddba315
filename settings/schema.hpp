#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "settings/settings.hpp"

namespace cleanfold::settings {

/// The allowed range of a number, or of each number in a list.
struct Range {
  double low = -1e300;
  double high = 1e300;
  bool open_low = false;
  bool open_high = false;

  bool contains(double value) const;
  /// "at least 1", "above 0 and below 1"; empty without bounds.
  std::string describe() const;
};

/// A setting's member of Settings, with the type erased.
struct Field {
  std::string key;
  std::string type;  // in words: "a whole number"
  std::function<Json(const Settings&)> get;
  /// Returns false and changes nothing if the value has the wrong type.
  std::function<bool(Settings&, const Json&)> set;
};

/// When a setting has an effect.
struct Condition {
  std::string text;  // completes "It is used only ..."
  std::function<bool(const Settings&)> holds;
};

struct Declaration {
  Field field;
  Json initial;  // the default; null means not set
  std::string description;
  Range range;
  std::vector<std::string> choices;  // one such as "timm:NAME" allows any name after its colon
  Condition used;
  bool shared = false;   // the same for all arms
  bool neutral = false;  // does not affect results, so a run may continue with another value
  bool path = false;     // a path, relative to the file that sets it
  bool merges = false;   // a table whose entries are set one by one, as KEY.ENTRY
  std::string replaces;  // the key of a setting that is unset whenever the user sets this one

  const std::string& key() const { return field.key; }
  bool used_by(const Settings& settings) const { return !used.holds || used.holds(settings); }
  /// "a whole number, at least 1", or the choices.
  std::string expected() const;
  /// Stores the value, or returns an error message.
  std::optional<std::string> assign(Settings& settings, const Json& value) const;
};

/// Every setting, in the order of the reference page.
const std::vector<Declaration>& declarations();
/// Also finds a table that merges by the key of one of its entries.
const Declaration* find_declaration(std::string_view key);
/// The known key or section that the user most likely meant by an unknown `key`.
std::optional<std::string> nearest_key(const std::string& key);

/// Settings as one flat JSON object. On reading, missing keys keep their defaults.
Json settings_to_json(const Settings& settings);
Settings settings_from_json(const Json& values);

/// A change since the run began.
struct Difference {
  std::string key;     // a setting, "data" or "tune"
  std::string change;  // "was 0.001, is now 0.01"

  static Difference between(std::string key, const Json& was, const Json& now);
  std::string describe() const { return key + ": " + change; }
};

std::vector<std::string> describe(const std::vector<Difference>& differences);

/// The settings that differ and can change a fold's result.
std::vector<Difference> result_differences(const Settings& before, const Settings& after);

/// A value in TOML syntax; "not set" for null.
std::string toml_value(const Json& value);

/// "train.lr" -> "lr".
std::string last_part(const std::string& key);

}  // namespace cleanfold::settings
