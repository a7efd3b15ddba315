#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// The most label or target columns that a list or an array may be expanded into.
inline constexpr std::size_t max_label_columns = 10'000;

/// The columns of a table to which the settings assign a role.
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

/// The column called `name`: an exact match, or else the only match that ignores case and spaces. Otherwise
/// reports an error that names the setting `key`.
std::optional<std::size_t> find_column(const Table& table, const std::string& name, std::string_view key,
                                       Problems& problems);

/// Finds the label, group, id and fold columns. The labels' names are an argument, since a data layout may
/// define its own. Without data.id, a graph's ids are in the column "id", if there is one.
Roles find_roles(const Table& table, const std::vector<std::string>& labels,
                 const settings::Settings& settings, Problems& problems);

/// Sets `roles.features` to data.features, or else to every named column without a role, minus data.ignore.
void choose_features(const Table& table, const settings::Settings::Data& data, Roles& roles,
                     Problems& problems);

}  // namespace cleanfold::datasets
