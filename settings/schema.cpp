#include "settings/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"

namespace cleanfold::settings {
namespace {

bool within(const Range& range, const Json& value) {
  if (value.is_structured())
    return std::ranges::all_of(value, [&](const Json& item) { return within(range, item); });
  return !value.is_number() || range.contains(value.get<double>());
}

bool is_among(const std::string& word, const std::vector<std::string>& choices) {
  return std::ranges::any_of(choices, [&](const std::string& choice) {
    const std::string prefix = choice.substr(0, choice.find(':') + 1);
    return prefix.empty() ? word == choice : word.starts_with(prefix) && word != prefix;
  });
}

}  // namespace

std::string last_part(const std::string& key) {
  return key.substr(key.rfind('.') + 1);
}

bool Range::contains(double value) const {
  return (open_low ? value > low : value >= low) && (open_high ? value < high : value <= high);
}

std::string Range::describe() const {
  std::vector<std::string> bounds;
  if (low > Range().low) bounds.push_back(fmt::format("{} {}", open_low ? "above" : "at least", low));
  if (high < Range().high) bounds.push_back(fmt::format("{} {}", open_high ? "below" : "at most", high));
  return fmt::format("{}", fmt::join(bounds, " and "));
}

std::string Declaration::expected() const {
  const std::string bounds = range.describe();
  std::vector<std::string> forms;
  for (const auto& choice : choices) forms.push_back('"' + choice + '"');
  if (choices.empty() || !bounds.empty()) forms.push_back(field.type + (bounds.empty() ? "" : ", " + bounds));
  if (forms.size() == 1) return forms.front();
  return fmt::format("{} or {}", fmt::join(forms.begin(), forms.end() - 1, ", "), forms.back());
}

std::optional<std::string> Declaration::assign(Settings& settings, const Json& value) const {
  const bool unknown_word = value.is_string() && !choices.empty() && !is_among(value, choices);
  // An empty string means "not set", which is invalid for a setting that has a default.
  const bool blank = value.is_string() && value.get<std::string>().empty() && !initial.is_null();
  if (!unknown_word && !blank && within(range, value) && field.set(settings, value)) return std::nullopt;

  std::string hint = unknown_word ? did_you_mean(value.get<std::string>(), choices) : "";
  if (value.is_string() && choices.empty()) {
    const Json unquoted = Json::parse(value.get<std::string>().substr(0, 100), nullptr, false);
    Settings trial{};
    if (!unquoted.is_null() && field.set(trial, unquoted)) hint = "; write it without quotes";
  }
  return fmt::format("{}: expected {}, found {}{}", key(), expected(), toml_value(value), hint);
}

const Declaration* find_declaration(std::string_view key) {
  const auto found = std::ranges::find_if(declarations(), [&](const Declaration& declaration) {
    return key == declaration.key() || (declaration.merges && key.starts_with(declaration.key() + '.'));
  });
  return found == declarations().end() ? nullptr : &*found;
}

std::optional<std::string> nearest_key(const std::string& key) {
  // Other tools' names for these settings. They are too different for a spelling match.
  static const std::map<std::string, std::string> other_names = {
      {"learning_rate", "train.lr"},   {"amp", "train.precision"},     {"early_stopping", "train.patience"},
      {"n_splits", "folds.k"},         {"iterations", "train.steps"},  {"patch_size", "train.patch"},
      {"num_epochs", "train.epochs"},  {"max_epochs", "train.epochs"}, {"target", "data.label"},
      {"scheduler", "train.schedule"}, {"weights", "model.pretrained"}};
  const std::string name = last_part(key);
  if (const auto other = other_names.find(name); other != other_names.end()) return other->second;

  // Search the section that the user wrote, then the other sections. In each, try the exact name first.
  const std::string section = key.substr(0, key.size() - name.size());
  std::vector<std::string> keys;
  std::vector<std::string> names;
  std::vector<std::string> names_in_section;
  std::vector<std::string> sections;
  for (const auto& declaration : declarations()) {
    keys.push_back(declaration.key());
    names.push_back(last_part(declaration.key()));
    sections.push_back(keys.back().substr(0, keys.back().find('.')));
    if (keys.back() == section + names.back()) names_in_section.push_back(names.back());
  }
  const auto key_named = [&](const std::string& wanted) {
    return keys[std::ranges::find(names, wanted) - names.begin()];
  };
  if (std::ranges::count(names, name) == 1) return key_named(name);
  if (const auto near = nearest(name, names_in_section)) return section + *near;
  if (auto near = nearest(key, keys); near && names_in_section.empty()) return near;
  if (const auto near = nearest(name, names)) return key_named(*near);
  return section.empty() ? nearest(name, sections) : std::nullopt;
}

Settings default_settings() {
  return settings_from_json(Json::object());
}

Json settings_to_json(const Settings& settings) {
  Json values = Json::object();
  for (const auto& declaration : declarations()) values[declaration.key()] = declaration.field.get(settings);
  return values;
}

Settings settings_from_json(const Json& values) {
  Settings settings{};
  for (const auto& declaration : declarations()) {
    const Json& value =
        values.contains(declaration.key()) ? values.at(declaration.key()) : declaration.initial;
    if (!declaration.field.set(settings, value)) {
      throw std::runtime_error(fmt::format("the stored setting {} is {}, not {}", declaration.key(),
                                           toml_value(value), declaration.field.type));
    }
  }
  // Before run format 6, which brought data.bags, data.features did nothing beside images.
  if (!values.contains("data.bags") && !settings.data.input.empty()) settings.data.features.clear();
  return settings;
}

Difference Difference::between(std::string key, const Json& was, const Json& now) {
  return {std::move(key), fmt::format("was {}, is now {}", toml_value(was), toml_value(now))};
}

std::vector<std::string> describe(const std::vector<Difference>& differences) {
  std::vector<std::string> lines;
  for (const Difference& difference : differences) lines.push_back(difference.describe());
  return lines;
}

std::vector<Difference> result_differences(const Settings& before, const Settings& after) {
  std::vector<Difference> differences;
  for (const auto& declaration : declarations()) {
    if (declaration.neutral || !(declaration.used_by(before) || declaration.used_by(after))) continue;
    const Json was = declaration.field.get(before);
    const Json now = declaration.field.get(after);
    if (was != now) differences.push_back(Difference::between(declaration.key(), was, now));
  }
  return differences;
}

std::string toml_value(const Json& value) {
  if (value.is_null()) return "not set";
  if (value.is_object()) {
    std::vector<std::string> entries;
    for (const auto& [key, item] : value.items())
      entries.push_back(fmt::format("{} = {}", toml_value(key), toml_value(item)));
    return entries.empty() ? "a table" : fmt::format("{{ {} }}", fmt::join(entries, ", "));
  }
  if (value.is_number_float() && !std::isfinite(value.get<double>()))
    return fmt::format("{}", value.get<double>());
  if (!value.is_array()) {
    // JSON's escapes and numbers are valid TOML, except that TOML forbids an unescaped DEL character.
    return fmt::format("{}", fmt::join(split(json_line(value), '\x7f'), "\\u007f"));
  }
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(toml_value(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace cleanfold::settings
