#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// The most labels or targets that a list or an array may be spread into.
inline constexpr std::size_t max_label_columns = 10'000;

/// The columns of a table that the settings gave a meaning.
struct Roles {
  std::optional<std::size_t> input, label, group, id, fold;
  std::vector<std::size_t> features;
  std::vector<std::size_t> further_labels;  // where data.label names several columns, those after `label`
  bool complete = true;                     // false if a column that the settings name was not found

  /// Every column of data.label.
  std::vector<std::size_t> labels() const;
  /// Whether the column is the input, a label, the group or the fold.
  bool claims(std::size_t column) const;
};

/// The column that the setting `key` calls `name`: spelt exactly so, or else the only one that differs in
/// case or spaces. Without one there is an error.
std::optional<std::size_t> find_column(const Table& table, const std::string& name, std::string_view key,
                                       Problems& problems);

/// The label, group, id and fold columns. The labels' names are given, since a layout may have its own.
/// Without data.id, a graph's ids are in the column "id", if there is one.
Roles find_roles(const Table& table, const std::vector<std::string>& labels, const Settings& settings,
                 Problems& problems);

/// Sets `roles.features` to data.features, or else to each named column with no role, less data.ignore.
void choose_features(const Table& table, const Settings::Data& data, Roles& roles, Problems& problems);

}  // namespace cleanfold
