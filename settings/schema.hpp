#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// What a number, or each number of a list, may be.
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
  /// False, and nothing is changed, if the value has another type.
  std::function<bool(Settings&, const Json&)> set;
};

/// When a setting has an effect.
struct Condition {
  std::string text;  // completes "It is used only ..."
  std::function<bool(const Settings&)> holds;
};

struct Declaration {
  Field field;
  Json initial;  // null: not set
  std::string description;
  Range range;
  std::vector<std::string> choices;
  Condition used;
  bool shared = false;   // an arm cannot change it
  bool neutral = false;  // cannot change a fold's result, so a run may be continued with another value
  bool path = false;     // relative to the file that names it

  const std::string& key() const { return field.key; }
  bool used_by(const Settings& settings) const { return !used.holds || used.holds(settings); }
  /// "a whole number, at least 1", or the choices.
  std::string expected() const;
  /// Stores the value, or says what is wrong with it.
  std::optional<std::string> assign(Settings& settings, const Json& value) const;
};

/// Every setting, in the order of the reference page.
const std::vector<Declaration>& declarations();
const Declaration* find_declaration(std::string_view key);
/// The key or section that an unknown `key` was most likely meant to be.
std::optional<std::string> nearest_key(const std::string& key);

/// One flat object of keys and values. Keys that are missing on reading keep their defaults.
Json settings_to_json(const Settings& settings);
Settings settings_from_json(const Json& values);

/// Something that is not as it was when a run began.
struct Difference {
  std::string key;     // a setting, "data" or "tune"
  std::string change;  // "was 0.001, is now 0.01"

  static Difference between(std::string key, const Json& was, const Json& now);
  std::string describe() const { return key + ": " + change; }
};

std::vector<std::string> describe(const std::vector<Difference>& differences);

/// The settings that differ and can change a fold's result.
std::vector<Difference> result_differences(const Settings& before, const Settings& after);

/// A value as TOML writes it; "not set" for null.
std::string toml_value(const Json& value);

/// "lr" of "train.lr".
std::string last_part(const std::string& key);

}  // namespace cleanfold
