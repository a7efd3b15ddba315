#include "planning/init/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/text.hpp"
#include "datasets/layouts/group_pattern.hpp"
#include "settings/schema.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::size_t comment_column = 30;
constexpr std::size_t line_width = 110;

std::string with_comment(std::string line, std::string comment) {
  // The comment may quote the data, and TOML allows no control characters in comments.
  std::erase_if(comment, [](unsigned char c) { return c < ' ' || c == 0x7f; });
  if (comment.empty()) return line + '\n';
  std::string text;
  if (line.size() >= comment_column && line.size() + comment.size() + 4 > line_width)
    text = std::exchange(line, "") + '\n';
  line = fmt::format("{:<{}}  #", line, comment_column - 2);
  for (const std::string& word : split(comment, ' ')) {
    if (line.size() + word.size() >= line_width && !line.ends_with('#'))
      text += std::exchange(line, std::string(comment_column, ' ') + '#') + '\n';
    line += ' ' + word;
  }
  return text + line + '\n';
}

std::string as_comment(const std::string& words) {
  std::string text;
  std::string line = "#";
  for (const std::string& word : split(words, ' ')) {
    if (line.size() + word.size() >= line_width) text += std::exchange(line, "#") + '\n';
    line += ' ' + word;
  }
  return text + line + '\n';
}

std::string value_text(const std::string& key, const Json& value) {
  return key == "data.group_pattern" ? datasets::quote_pattern(value) : settings::toml_value(value);
}

}  // namespace

void Draft::set(const std::string& key, Json value, std::string comment) {
  lines_[key] = {std::move(value), std::move(comment)};
}

void Draft::suggest(const std::string& key, Json value, std::string comment) {
  lines_.emplace(key, Line{std::move(value), std::move(comment), false});
}

void Draft::withdraw(const std::string& key, std::string comment) {
  if (has(key)) lines_[key] = {lines_[key].value, std::move(comment), false};
}

bool Draft::has(const std::string& key) const {
  return lines_.contains(key) && lines_.at(key).active;
}

settings::Settings Draft::settings() const {
  Json values = Json::object();
  for (const auto& [key, line] : lines_) {
    if (line.active) values[key] = line.value;
  }
  return settings::settings_from_json(values);
}

std::string Draft::text() const {
  std::string text = preface.empty() ? "" : "#\n" + as_comment(preface);
  std::string open_section;
  for (const settings::Declaration& declaration : settings::declarations()) {
    const std::string& key = declaration.key();
    if (!lines_.contains(key)) continue;
    const Line& line = lines_.at(key);
    const std::size_t dot = key.find('.');
    if (key.substr(0, dot) != open_section)
      text += fmt::format("\n[{}]\n", open_section = key.substr(0, dot));
    if (declaration.merges) {  // the last of its section, so it can have a table of its own
      text += fmt::format("\n[{}]\n", key);
      for (const auto& [name, value] : line.value.items())
        text += name + " = " + value_text(key, value) + '\n';
      open_section.clear();
      continue;
    }
    text += with_comment(
        fmt::format("{}{} = {}", line.active ? "" : "# ", key.substr(dot + 1), value_text(key, line.value)),
        line.comment);
  }
  return text;
}

std::string arm_text(const Proposal::Arm& arm) {
  std::string text = '\n' + with_comment(fmt::format("[arms.{}]", arm.name), arm.reason);
  for (const auto& [key, value, reason] : arm.lines) {
    std::vector<std::string> entries;
    for (const auto& [name, item] : value.items()) entries.push_back(name + " = " + value_text(key, item));
    text += with_comment(fmt::format("{} = {}", key,
                                     value.is_object() ? fmt::format("{{ {} }}", fmt::join(entries, ", "))
                                                       : value_text(key, value)),
                         reason);
  }
  return text;
}

}  // namespace cleanfold::planning
