#include "settings/write.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "settings/grid.hpp"

namespace cleanfold::settings {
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

// The candidates are a full grid, so each key's distinct values, in order of appearance, rebuild that grid.
std::string tune_table(const Arm& arm) {
  if (arm.tune.empty()) return "";
  std::string text = fmt::format("\n[arms.{}.tune]\n", toml_value(arm.name));
  for (const auto& entry : arm.tune.front().items()) {
    Json values = Json::array();
    for (const Json& candidate : arm.tune) {
      const Json& value = candidate.at(entry.key());
      if (std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
    }
    text += toml_line(toml_value(entry.key()), values);
  }
  return text;
}

constexpr std::string_view reference_introduction = R"(# Settings

`cleanfold settings` prints this page from the declarations in `settings/`.

An experiment is one TOML file. Paths are relative to that file. Each `[arms.NAME]` table overrides
settings for one arm; without any there is one arm, `main`. `--set KEY=VALUE` overrides every arm, and
`--set arms.NAME.KEY=VALUE` one. Paths given with `--set` are relative to the working directory.

An arm cannot change a setting marked *shared*. A run can be continued with another value of a setting
marked *free*; for those that name files or groups, it is their content that has to stay the same.

## [sweep] and [tune]

Both tables give settings a list of values to try, and stand for every combination of them. A setting that
is a list itself takes a list of lists.

```toml
[sweep]                  # one arm for each value: scratch-train_fraction0.1, scratch-train_fraction1, ...
folds.train_fraction = [0.1, 1.0]

[tune]                   # each fold of each arm takes the best of four candidates
train.lr = [1e-3, 1e-4]
model.channels = [[16, 32], [32, 64, 128]]

[arms.scratch]
[arms.frozen]
model.pretrained = "encoder.safetensors"
model.freeze = true
[arms.frozen.tune]       # replaces [tune] for this arm; if it is empty, the arm is not tuned
train.lr = [1e-2, 1e-3]
```

| | `[sweep]` | `[tune]` |
|---|---|---|
| Gives | an arm for each combination, with a score of its own | one score, with a combination chosen for each fold on its validation split |
| Takes | any setting that is not *shared* | `[train]`, `[augment]`, `[scaler]`, and `model.hidden`, `channels`, `dropout` and `freeze` |
| For one arm | `[arms.NAME.sweep]` | `[arms.NAME.tune]` |

Picking the best arm of a sweep uses the held-out folds, so its score is too high; `[tune]` avoids that.
Adding a value to a sweep renames no arm, so a finished run can be extended. Each table has at most {}
combinations, and an experiment at most {} arms.

A single value that an arm or `--set` gives wins over the file's list, and takes the setting out of the
grid. `--set 'tune.train.lr=[0.1, 0.01]'` and `--set 'sweep.train.lr=[0.1, 0.01]'` add or replace one list.

## Outside any table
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
    text += fmt::format("\n[arms.{}]\n{}{}", toml_value(arms[i].name), overrides[i], tune_table(arms[i]));
  }
  return text;
}

std::string settings_reference() {
  constexpr std::string_view table_head = "\n| Setting | Default | Values | Meaning |\n|---|---|---|---|\n";
  std::string text = fmt::format(reference_introduction, max_grid_points, max_arms) + std::string(table_head);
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

}  // namespace cleanfold::settings
