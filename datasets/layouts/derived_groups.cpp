#include "datasets/layouts/derived_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "datasets/features/graph.hpp"
#include "datasets/layouts/group_pattern.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

bool is_dicom_grouped(const settings::Settings& settings) {
  return settings.data.group.column == dicom_patient_group;
}

std::string_view id_of(const Listing& listing, std::size_t row) {
  return listing.roles.id ? listing.table->cell(row, *listing.roles.id) : "";
}

// A group for each row, blank where there is none.
tasks::Column groups_of(const Listing& listing, const settings::Settings& settings) {
  const std::size_t rows = listing.table->rows();
  if (is_dicom_grouped(settings)) {
    tasks::Column groups{std::string(dicom_patient_group),
                         listing.source ? listing.source->patients() : Names()};
    groups.cells.resize(rows);
    return groups;
  }
  const GroupPattern pattern(settings.data.group_pattern);
  Names paths = paths_of(listing);
  paths.resize(rows);
  tasks::Column groups{"data.group_pattern"};
  for (std::size_t row = 0; row < rows; ++row)
    groups.cells.emplace_back(strip(pattern.group_of(id_of(listing, row), paths[row])));
  return groups;
}

// `cases.csv: data.group_pattern = '(p\d+)' finds no group for 2 of 40 samples ("a.png", "b.png")`. Empty if
// each of `rows` has one.
std::string describe_missing(const Listing& listing, const settings::Settings& settings,
                             const tasks::Column& groups, const std::vector<int>& rows) {
  const Table& table = *listing.table;
  const auto name = listing.roles.input ? listing.roles.input : listing.roles.id;
  Names missing;
  for (const int row : rows) {
    if (groups.cells[row].empty())
      missing.push_back(name ? in_quotes(table.cell(row, *name)) : table.place(row));
  }
  if (missing.empty()) return "";
  return fmt::format("{}: {} finds no group for {} of {} ({})", table.source(),
                     is_dicom_grouped(settings) ? "data.group = " + in_quotes(dicom_patient_group)
                                                : GroupPattern(settings.data.group_pattern).setting(),
                     missing.size(), count_of(rows.size(), "sample"), list_some(missing, 4));
}

std::string remedy_for_missing(const Listing& listing, const settings::Settings& settings) {
  if (is_dicom_grouped(settings)) {
    return "expected a DICOM file with a patient id for each. Name the patients in a column of a CSV file, "
           "or with data.group_pattern";
  }
  if (!listing.roles.id && !listing.roles.input)
    return "they have no id or path to search. Set data.id to the column that names them";
  return fmt::format(
      "expected a match in each id or path. Correct the pattern; or, if those samples are independent, make "
      "each a group of its own with {}",
      quote_pattern(fmt::format(".*?(?:{})|(.+)", settings.data.group_pattern)));
}

std::vector<int> all_rows(const Table& table) {
  std::vector<int> rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

void add_groups(Listing& listing, const tasks::Column& groups) {
  listing.roles.group = listing.table->names().size();
  listing.table = std::make_shared<Table>(listing.table->with_column(groups));
}

}  // namespace

void derive_groups(Listing& listing, const settings::Settings& settings, Problems& problems) {
  if (settings.data.group_pattern.empty() && !is_dicom_grouped(settings)) return;
  const tasks::Column groups = groups_of(listing, settings);
  const Table& table = *listing.table;
  const Roles& roles = listing.roles;
  const bool some_are_no_samples = settings.is_graph() && roles.label;
  const std::string missing = describe_missing(
      listing, settings, groups, some_are_no_samples ? labelled_nodes(table, roles) : all_rows(table));
  if (missing.empty()) {
    add_groups(listing, groups);
  } else if (problems.errors().empty()) {  // an earlier error, such as a misspelt column, may be the cause
    problems.error(missing + ": " + remedy_for_missing(listing, settings));
  }
}

void derive_optional_groups(Listing& listing, const settings::Settings& settings, Problems& problems) {
  if (settings.data.group_pattern.empty() && !is_dicom_grouped(settings)) return;
  const tasks::Column groups = groups_of(listing, settings);
  const std::string missing = describe_missing(listing, settings, groups, all_rows(*listing.table));
  if (!missing.empty())
    problems.warn(missing + ", so they count as independent of each other and of the run's patients");
  if (!std::ranges::all_of(groups.cells, &std::string::empty)) add_groups(listing, groups);
}

Names paths_of(const Listing& listing) {
  if (!listing.roles.input) return {};
  Names paths = listing.table->column(*listing.roles.input).cells;
  for (std::string& path : paths) std::ranges::replace(path, '\\', '/');
  return paths;
}

}  // namespace cleanfold::datasets
