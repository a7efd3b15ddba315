#include "configs/schema/write.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "configs/schema/schema.hpp"

namespace cleanfold {
namespace {

// "train.lr" -> {"train", "lr"}; "seed" -> {"", "seed"}.
std::pair<std::string, std::string> section_and_name(const std::string& key) {
  const std::size_t dot = key.find('.');
  return {dot == std::string::npos ? "" : key.substr(0, dot), key.substr(dot + 1)};
}

std::string toml_line(const std::string& key, const Json& value) {
  return value.is_null() ? fmt::format("# {} is not set\n", key)
                         : fmt::format("{} = {}\n", key, toml_value(value));
}

constexpr std::string_view reference_introduction = R"(# Settings

`cleanfold settings` prints this page from the declarations in `configs/schema/declared/`.

An experiment is one TOML file. Paths are relative to that file. Each `[arms.NAME]` table overrides
settings for one arm; without any there is one arm, `main`. `--set KEY=VALUE` overrides every arm, and
`--set arms.NAME.KEY=VALUE` one. Paths given with `--set` are relative to the working directory.

An arm cannot change a setting marked *shared*. A run can be continued with another value of a setting
marked *free*; for those that name files or groups, it is their content that has to stay the same.
)";

}  // namespace

std::string resolved_toml(const std::vector<Arm>& arms) {
  std::string text(resolved_file_header);
  std::vector<std::string> overrides(arms.size());
  std::string open_section;
  for (const auto& declaration : declarations()) {
    const auto value_in = [&](const Arm& arm) { return declaration.field.get(arm.settings); };
    const Json first = value_in(arms.front());
    if (!std::ranges::all_of(arms, [&](const Arm& arm) { return value_in(arm) == first; })) {
      for (std::size_t i = 0; i < arms.size(); ++i)
        overrides[i] += toml_line(declaration.key(), value_in(arms[i]));
      continue;
    }
    const auto [section, name] = section_and_name(declaration.key());
    if (section != open_section) text += fmt::format("\n[{}]\n", open_section = section);
    text += toml_line(name, first);
  }
  for (std::size_t i = 0; i < arms.size(); ++i) {
    text += fmt::format("\n[arms.{}]\n{}", toml_value(arms[i].name), overrides[i]);
  }
  return text;
}

std::string settings_reference() {
  constexpr std::string_view table_head = "\n| Setting | Default | Values | Meaning |\n|---|---|---|---|\n";
  std::string text = fmt::format("{}{}", reference_introduction, table_head);
  std::string open_section;
  for (const auto& declaration : declarations()) {
    const auto [section, name] = section_and_name(declaration.key());
    if (section != open_section) text += fmt::format("\n## [{}]\n{}", open_section = section, table_head);
    std::string meaning = declaration.description;
    if (declaration.used.holds) meaning += fmt::format(" Used only {}.", declaration.used.text);
    if (declaration.shared) meaning += " *Shared.*";
    if (declaration.neutral) meaning += " *Free.*";
    const std::string initial =
        declaration.initial.empty() ? "" : '`' + toml_value(declaration.initial) + '`';
    text +=
        fmt::format("| `{}` | {} | {} | {} |\n", declaration.key(), initial, declaration.expected(), meaning);
  }
  return text;
}

}  // namespace cleanfold
