#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "configs/schema/settings.hpp"
#include "datasets/table.hpp"

namespace cleanfold {

/// The columns of a table that the settings gave a meaning.
struct Roles {
  std::optional<std::size_t> input, label, group, id, fold;
  std::vector<std::size_t> features;
  bool complete = true;  // false if a column that the settings name was not found

  /// Whether the column is the input, label, group or fold.
  bool claims(std::size_t column) const {
    return column == input || column == label || column == group || column == fold;
  }
};

/// The column that the setting `key` calls `name`: spelt exactly so, or else the only one that differs in
/// case or spaces. Without one there is an error.
std::optional<std::size_t> find_column(const Table& table, const std::string& name, std::string_view key,
                                       Problems& problems);

/// The label, group, id and fold columns. The label's name is given, since a layout may have its own.
Roles find_roles(const Table& table, const std::string& label, const Settings& settings, Problems& problems);

/// Sets `roles.features` to data.features, or else to each named column with no role, less data.ignore.
void choose_features(const Table& table, const Settings::Data& data, Roles& roles, Problems& problems);

}  // namespace cleanfold
