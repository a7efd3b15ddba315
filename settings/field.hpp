#pragma once

#include <algorithm>
#include <cctype>
#include <limits>

#include "settings/schema.hpp"

/// How each C++ type in Settings is named, read and written.
namespace cleanfold::settings::codec {

template <class T>
struct Codec;

template <>
struct Codec<bool> {
  static std::string name() { return "true or false"; }
  static Json write(bool value) { return value; }
  static std::optional<bool> read(const Json& value) {
    return value.is_boolean() ? std::optional(value.get<bool>()) : std::nullopt;
  }
};

template <std::signed_integral T>
struct Codec<T> {
  static std::string name() { return "a whole number"; }
  static std::string plural() { return "whole numbers"; }
  static Json write(T value) { return value; }
  static std::optional<T> read(const Json& value) {
    if (!value.is_number_integer() || !std::in_range<T>(value.get<std::int64_t>())) return std::nullopt;
    return value.get<T>();
  }
};

template <>
struct Codec<double> {
  static std::string name() { return "a number"; }
  static std::string plural() { return "numbers"; }
  static Json write(double value) { return value; }
  static std::optional<double> read(const Json& value) {
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  }
};

template <>
struct Codec<std::string> {
  static std::string name() { return "text"; }
  static std::string plural() { return "texts"; }
  static Json write(const std::string& value) { return value.empty() ? Json() : Json(value); }
  static std::optional<std::string> read(const Json& value) {
    if (value.is_null()) return "";
    return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
  }
};

template <>
struct Codec<std::filesystem::path> : Codec<std::string> {
  static std::string name() { return "a path"; }
};

template <>
struct Codec<const tasks::Task*> {
  static std::string name() { return "a task"; }
  static Json write(const tasks::Task* task) { return task->name; }
  static std::optional<const tasks::Task*> read(const Json& value) {
    const tasks::Task* task = value.is_string() ? tasks::find_task(value.get<std::string>()) : nullptr;
    return task != nullptr ? std::optional(task) : std::nullopt;
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static std::string name() { return Codec<T>::name(); }
  static Json write(const std::optional<T>& value) { return value ? Codec<T>::write(*value) : Json(); }
  static std::optional<std::optional<T>> read(const Json& value) {
    const std::optional<T> inner = Codec<T>::read(value);
    if (!inner && !value.is_null()) return std::nullopt;
    return std::optional<std::optional<T>>(std::in_place, inner);
  }
};

template <class T>
struct Codec<std::vector<T>> {
  static std::string name() { return "a list of " + Codec<T>::plural(); }
  static std::string plural() { return "lists of " + Codec<T>::plural(); }
  static Json write(const std::vector<T>& value) { return value; }
  static std::optional<std::vector<T>> read(const Json& value) {
    if (!value.is_array()) return std::nullopt;
    std::vector<T> items;
    for (const Json& element : value) {
      const auto item = Codec<T>::read(element);
      if (!item) return std::nullopt;
      items.push_back(*item);
    }
    return items;
  }
};

template <class T>
struct Codec<PerChannel<T>> {
  static std::string name() { return Codec<T>::name() + " (or a list with one for each channel)"; }
  static Json write(const PerChannel<T>& value) { return value; }
  static std::optional<PerChannel<T>> read(const Json& value) {
    if (const auto all = Codec<T>::read(value)) return PerChannel<T>{*all};
    const auto each = Codec<std::vector<T>>::read(value);
    return each && !each->empty() ? std::optional(PerChannel<T>{{}, *each}) : std::nullopt;
  }
};

template <>
struct Codec<ColumnOrFalse> {
  static std::string name() { return "text or false"; }
  static Json write(const ColumnOrFalse& value) {
    return value.declined ? Json(false) : Codec<std::string>::write(value.column);
  }
  static std::optional<ColumnOrFalse> read(const Json& value) {
    if (value.is_boolean() && !value.get<bool>()) return ColumnOrFalse{"", true};
    const auto column = Codec<std::string>::read(value);
    return column ? std::optional(ColumnOrFalse{*column, false}) : std::nullopt;
  }
};

template <>
struct Codec<AllOrNames> {
  static std::string name() { return "true, false or a list of texts"; }
  static Json write(const AllOrNames& value) {
    return value.names.empty() ? Json(value.all) : Json(value.names);
  }
  static std::optional<AllOrNames> read(const Json& value) {
    if (value.is_boolean()) return AllOrNames{value.get<bool>(), {}};
    const auto names = Codec<std::vector<std::string>>::read(value);
    return names ? std::optional(AllOrNames{false, *names}) : std::nullopt;
  }
};

template <>
struct Codec<WordOrNumbers> {
  static std::string name() { return "a list of numbers"; }
  static Json write(const WordOrNumbers& value) {
    return value.word.empty() ? Json(value.numbers) : Json(value.word);
  }
  static std::optional<WordOrNumbers> read(const Json& value) {
    if (value.is_string()) return WordOrNumbers{value.get<std::string>(), {}};
    const auto numbers = Codec<std::vector<double>>::read(value);
    return numbers ? std::optional(WordOrNumbers{"", *numbers}) : std::nullopt;
  }
};

template <>
struct Codec<OneOrMore> {
  static std::string name() { return "text or a list of texts"; }
  static Json write(const OneOrMore& value) {
    return value.names.size() == 1 ? Json(value.names.front()) : Json(value.names);
  }
  static std::optional<OneOrMore> read(const Json& value) {
    const auto names =
        Codec<std::vector<std::string>>::read(value.is_string() ? Json::array({value}) : value);
    if (!names || names->empty() || std::ranges::count(*names, "") > 0) return std::nullopt;
    return OneOrMore{*names};
  }
};

template <>
struct Codec<OneOrMoreNumbers> {
  static std::string name() { return "a number or a list of numbers"; }
  static Json write(const OneOrMoreNumbers& value) {
    return value.numbers.size() == 1 ? Json(value.numbers.front()) : Json(value.numbers);
  }
  static std::optional<OneOrMoreNumbers> read(const Json& value) {
    const auto numbers = Codec<std::vector<double>>::read(value.is_number() ? Json::array({value}) : value);
    return numbers && !numbers->empty() ? std::optional(OneOrMoreNumbers{*numbers}) : std::nullopt;
  }
};

template <>
struct Codec<std::map<std::string, double>> {
  static std::string name() { return "a table of numbers"; }
  static Json write(const std::map<std::string, double>& value) {
    return value.empty() ? Json() : Json(value);
  }
  static std::optional<std::map<std::string, double>> read(const Json& value) {
    if (!value.is_object() && !value.is_null()) return std::nullopt;
    std::map<std::string, double> table;
    for (const auto& [name, item] : value.items()) {
      if (!item.is_number()) return std::nullopt;
      table[name] = item.get<double>();
    }
    return table;
  }
};

template <>
struct Codec<ThresholdRule> {
  using Kind = ThresholdRule::Kind;

  static std::string name() { return "a number, { sensitivity = S } or { specificity = S }"; }
  static Json write(const ThresholdRule& rule) {
    const std::string level = rule.on_groups ? "group_" : "";
    if (rule.kind == Kind::fixed) return rule.value;
    if (rule.kind == Kind::prevalence) return "prevalence";
    if (rule.kind == Kind::youden) return level + "youden";
    return {{level + (rule.kind == Kind::sensitivity ? "sensitivity" : "specificity"), rule.value}};
  }
  static std::optional<ThresholdRule> read(const Json& value) {
    const Json number = value.is_object() && !value.empty() ? value.front() : value;
    for (const Kind kind :
         {Kind::fixed, Kind::prevalence, Kind::youden, Kind::sensitivity, Kind::specificity}) {
      for (const bool on_groups : {false, true}) {
        const ThresholdRule rule{kind, number.is_number() ? number.get<double>() : 0, on_groups};
        if (write(rule) == value) return rule;
      }
    }
    return std::nullopt;
  }
};

template <>
struct Codec<Arguments> {
  static std::string name() { return "a table"; }
  static Json write(const Arguments& value) { return value.json == "{}" ? Json() : Json::parse(value.json); }
  static std::optional<Arguments> read(const Json& value) {
    if (value.is_null()) return Arguments();
    return value.is_object() ? std::optional(Arguments{nlohmann::json(value).dump()}) : std::nullopt;
  }
};

template <>
struct Codec<ClassList> {
  static std::string name() { return "a list of texts or numbers"; }
  static Json write(const ClassList& value) { return value.names; }
  static std::optional<ClassList> read(const Json& value) {
    if (!value.is_array()) return std::nullopt;
    ClassList classes;
    for (const Json& item : value) {
      if (!item.is_string() && !item.is_number()) return std::nullopt;
      classes.names.push_back(item.is_string() ? item.get<std::string>() : item.dump());
    }
    return classes;
  }
};

template <>
struct Codec<MaskValues> {
  static std::string name() {
    return R"(a whole number, a colour such as "#804080", a segment's name, or a list of those)";
  }
  static Json write(const MaskValues& mask_values) {
    Json items = Json::array();
    for (const std::string& text : mask_values.values)
      items.push_back(text.starts_with('#') ? Json(text) : Json(std::stoll(text)));
    for (const std::string& name : mask_values.segments) items.push_back(name);
    return items.size() == 1 ? items.front() : items;
  }
  static std::optional<MaskValues> read(const Json& value) {
    MaskValues mask_values;
    for (const Json& item : value.is_array() ? value : Json::array({value})) {
      std::string text = item.is_string() ? item.get<std::string>() : item.dump();
      if (item.is_string() && !text.starts_with('#') &&
          text.find_first_not_of("-0123456789") != std::string::npos) {
        mask_values.segments.push_back(text);
        continue;
      }
      for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      const bool colour = item.is_string() && text.size() == 7 && text[0] == '#' &&
                          text.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
      if (!colour && !item.is_number_integer()) return std::nullopt;
      mask_values.values.push_back(text);
    }
    return mask_values;
  }
};

template <>
struct Codec<std::vector<MaskClass>> {
  static std::string name() { return "a table that gives each class " + Codec<MaskValues>::name(); }
  static Json write(const std::vector<MaskClass>& classes) {
    Json table;
    for (const MaskClass& entry : classes) table[entry.name] = Codec<MaskValues>::write(entry.mask_values);
    return table;
  }
  static std::optional<std::vector<MaskClass>> read(const Json& value) {
    if (!value.is_object() && !value.is_null()) return std::nullopt;
    std::vector<MaskClass> classes;
    for (const auto& [name, item] : value.items()) {
      const auto mask_values = Codec<MaskValues>::read(item);
      if (!mask_values || mask_values->empty()) return std::nullopt;
      classes.push_back({name, *mask_values});
    }
    return classes;
  }
};

template <class T>
Field field(const char* key, T& (*member)(Settings&)) {
  return {
      key, Codec<T>::name(),
      [member](const Settings& settings) { return Codec<T>::write(member(const_cast<Settings&>(settings))); },
      [member](Settings& settings, const Json& value) {
        const auto read = Codec<T>::read(value);
        if (read) member(settings) = *read;
        return read.has_value();
      }};
}

}  // namespace cleanfold::settings::codec

/// The key is the member's path, so the two cannot drift apart.
#define CLEANFOLD_FIELD(path)          \
  ::cleanfold::settings::codec::field( \
      #path, +[](::cleanfold::settings::Settings& settings) -> auto& { return settings.path; })
