#include "settings/arm_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/files.hpp"
#include "base/hash.hpp"

namespace cleanfold::settings {
namespace {

constexpr std::size_t longest_word = 24;

// Shortened text ends in a hash of the full text, so that a/best.pth and b/best.pth get different names.
std::string word_for(const std::string& text) {
  const auto is_odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; };
  if (text.empty()) return "none";
  if (text.size() <= longest_word && std::ranges::none_of(text, is_odd)) return text;
  std::string word = fs::path(text).stem().string().substr(0, longest_word);
  std::ranges::replace_if(word, is_odd, '_');
  return word + '_' + hash_bytes(text).substr(0, 6);
}

std::string words_for(const Json& value) {
  if (value.is_string()) return word_for(value.get<std::string>());
  if (value.is_array()) {
    std::vector<std::string> items;
    for (const Json& item : value) items.push_back(words_for(item));
    if (items.empty()) return "none";
    return fmt::format("{}", fmt::join(items, value.front().is_number() ? "x" : "_"));
  }
  std::string text = value.is_number_float() ? fmt::format("{}", value.get<double>()) : value.dump();
  std::erase(text, '+');
  return text;
}

}  // namespace

bool can_name_an_arm(const std::string& name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '-' || c == '.';
  };
  const bool taken = name == "cache" || name.starts_with('.') || name.ends_with(".json") ||
                     name.ends_with(".csv") || name.ends_with(".toml") || name.ends_with(".html");
  return !name.empty() && name.size() <= max_arm_name && !taken && std::ranges::all_of(name, allowed);
}

std::string swept_name(const std::string& name, const std::vector<Assignment>& point) {
  std::vector<std::string> parts;
  if (!name.empty()) parts.push_back(name);
  for (const Assignment& setting : point) {
    std::string part = last_part(setting.key);
    if (std::ranges::count(point, part, [](const Assignment& other) { return last_part(other.key); }) > 1) {
      part = setting.key;
      std::ranges::replace(part, '.', '_');
    }
    const Json& value = setting.value;
    const bool numeric = (value.is_array() && !value.empty() ? value.front() : value).is_number();
    parts.push_back(part + (numeric ? "" : "_") + words_for(value));
  }
  return parts.empty() ? "main" : fmt::format("{}", fmt::join(parts, "-"));
}

}  // namespace cleanfold::settings
