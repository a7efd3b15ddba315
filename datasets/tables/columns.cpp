#include "datasets/tables/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// pandas names its own index "Unnamed: 0" after a round trip through a file.
bool is_unnamed(const std::string& name) {
  return name.empty() || lower(name).starts_with("unnamed: ");
}

bool is_blank(const Table& table, std::size_t column) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!table.cell(row, column).empty()) return false;
  }
  return true;
}

std::vector<std::size_t> find_each(const Table& table, const std::vector<std::string>& names,
                                   std::string_view key, Roles& roles, Problems& problems) {
  std::vector<std::size_t> columns;
  for (const std::string& name : names) {
    if (const auto column = find_column(table, name, key, problems)) columns.push_back(*column);
  }
  roles.complete &= columns.size() == names.size();
  return columns;
}

}  // namespace

std::vector<std::size_t> Roles::labels() const {
  std::vector<std::size_t> columns = further_labels;
  if (label) columns.insert(columns.begin(), *label);
  return columns;
}

bool Roles::claims(std::size_t column) const {
  return column == input || column == label || column == group || column == fold ||
         std::ranges::find(further_labels, column) != further_labels.end();
}

std::optional<std::size_t> find_column(const Table& table, const std::string& name, std::string_view key,
                                       Problems& problems) {
  const auto& names = table.names();
  std::vector<std::size_t> matches;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) matches.push_back(i);
  }
  if (matches.empty()) {
    const std::string folded = normalize_name(name);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (normalize_name(names[i]) == folded) matches.push_back(i);
    }
  }
  if (matches.size() == 1) return matches[0];
  if (matches.empty()) {
    std::vector<std::string> shown;
    for (const std::string& other : names) shown.push_back(in_quotes(other));
    problems.error(fmt::format("{}: no {} {} for {}{}; set it to one of {}", table.source(), table.noun(),
                               in_quotes(name), key, did_you_mean(name, names), list_some(shown, 12)));
  } else {
    problems.error(fmt::format("{}: {} = {} fits both {} {} and {}; rename one of them", table.source(), key,
                               in_quotes(name), table.noun(), matches[0] + 1, matches[1] + 1));
  }
  return std::nullopt;
}

Roles find_roles(const Table& table, const std::vector<std::string>& labels,
                 const settings::Settings& settings, Problems& problems) {
  Roles roles;
  const auto find = [&](const std::string& name, std::string_view key) {
    const auto column = find_column(table, name, key, problems);
    roles.complete &= column.has_value();
    return column;
  };
  const auto columns = find_each(table, labels, "data.label", roles, problems);
  if (std::set(columns.begin(), columns.end()).size() < columns.size()) {
    problems.error(
        fmt::format("{}: data.label names a {} twice; list each once", table.source(), table.noun()));
  }
  if (roles.complete && !columns.empty()) {
    roles.label = columns.front();
    roles.further_labels.assign(columns.begin() + 1, columns.end());
  }
  if (!settings.data.group.column.empty()) roles.group = find(settings.data.group.column, "data.group");
  const auto is_id = [](const std::string& name) { return normalize_name(name) == "id"; };
  if (!settings.data.id.empty()) {
    roles.id = find(settings.data.id, "data.id");
  } else if (settings.is_graph() && std::ranges::any_of(table.names(), is_id)) {
    roles.id = find("id", "data.id");
  }
  if (!settings.folds.column.empty()) roles.fold = find(settings.folds.column, "folds.column");
  return roles;
}

void choose_features(const Table& table, const settings::Settings::Data& data, Roles& roles,
                     Problems& problems) {
  const auto ignored_list = find_each(table, data.ignore, "data.ignore", roles, problems);
  const std::set<std::size_t> ignored(ignored_list.begin(), ignored_list.end());
  roles.features = find_each(table, data.features, "data.features", roles, problems);
  for (std::size_t column = 0; data.features.empty() && column < table.names().size(); ++column) {
    if (roles.claims(column) || column == roles.id) continue;
    if (!is_unnamed(table.names()[column])) {
      roles.features.push_back(column);
    } else if (column > 0 && table.names()[column].empty() && !is_blank(table, column)) {
      problems.warn(fmt::format("{}: column {} has no name, so it is not a feature; name it to use it",
                                table.source(), column + 1));
    }
  }
  for (const std::size_t column : roles.features) {
    if (data.features.empty() || !ignored.contains(column)) continue;
    problems.warn(table.where(column) +
                  ": it is in data.features, but is not used, as it is also in data.ignore");
  }
  std::erase_if(roles.features, [&](std::size_t column) { return ignored.contains(column); });

  const std::vector<std::size_t> labels = roles.labels();
  std::set<std::string_view> seen;
  ProblemList repeated(problems, table.source(), "repeated columns");
  for (const std::size_t column : roles.features) {
    if (std::ranges::find(labels, column) != labels.end()) {
      problems.error(table.where(column) + ": the label cannot be a feature; remove it from data.features");
    } else if (!seen.insert(table.names()[column]).second) {
      repeated.add(table.where(column) + ": two features have this name; rename or remove one of them");
    }
  }
}

}  // namespace cleanfold::datasets
