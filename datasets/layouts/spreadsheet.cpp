#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "datasets/features/missing_labels.hpp"
#include "datasets/formats/table_file.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/sources/row_array.hpp"
#include "datasets/sources/sample_files.hpp"
#include "datasets/tables/path_pattern.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

std::vector<std::string> named_columns(const settings::Settings& settings) {
  const settings::Settings::Data& data = settings.data;
  std::vector<std::string> names = columns_named_by(data.input);
  names.insert(names.end(), {data.group.column, data.id, settings.folds.column});
  names.insert(names.begin(), data.label.names.begin(), data.label.names.end());
  std::erase(names, "");
  return names;
}

// A spreadsheet's row of totals would be mistaken for a sample.
void refuse_summary_row(const Table& table, Problems& problems) {
  constexpr std::array<std::string_view, 6> words{"total", "totals", "grandtotal", "sum", "mean", "average"};
  const std::size_t last = table.rows() - 1;
  const std::string_view cell = table.cell(last, 0);
  if (std::ranges::find(words, normalize_spelling(cell.substr(0, cell.find(':')))) == words.end()) return;
  for (std::size_t row = 0; row < last; ++row) {
    if (table.cell(row, 0) == cell) return;
  }
  problems.error(
      fmt::format("{}: the last row starts with {}, which looks like a summary; remove it, or move it up if "
                  "it is a sample",
                  table.where(last, 0), in_quotes(cell)));
}

bool looks_like_a_path(std::string_view cell, const fs::path& folder) {
  constexpr std::array<std::string_view, 14> endings{".png",  ".jpg",  ".jpeg", ".tif", ".tiff",
                                                     ".bmp",  ".nii",  ".gz",   ".dcm", ".npy",
                                                     ".nrrd", ".nhdr", ".mha",  ".mhd"};
  const std::string small = lower(cell);
  std::error_code ignored;
  return std::ranges::any_of(endings, [&](auto ending) { return small.ends_with(ending); }) ||
         (small.find('/') != std::string::npos && fs::exists(folder / cell, ignored));
}

bool has_sound_features(const Listing& listing, Problems& problems) {
  const Table& table = *listing.table;
  std::vector<std::size_t> candidates = listing.roles.features;
  if (candidates.empty() && listing.roles.id) candidates.push_back(*listing.roles.id);
  for (const std::size_t column : candidates) {
    if (!looks_like_a_path(table.cell(0, column), listing.folder)) continue;
    problems.error(
        fmt::format("{}: expected numbers, found file paths such as {}; set data.input = {} to train "
                    "on those files, or list the column in data.ignore",
                    table.where(column), in_quotes(table.cell(0, column)), in_quotes(table.names()[column])));
    return false;
  }
  // If a setting misspells a column, that column would cause misleading errors as a feature.
  if (!listing.roles.complete) return false;
  if (listing.roles.features.empty()) {
    problems.error(
        fmt::format("{}: no column is left as a feature; add some, or set data.input to a column of "
                    "file paths",
                    table.source()));
    return false;
  }
  return true;
}

void add_path_columns(Table& table, const settings::Settings& settings) {
  Problems problems;
  add_path_column(table, settings.data.input, "data.input", problems);
  if (settings.data.task->has_masks)
    add_path_column(table, settings.data.label.names.front(), "data.label", problems);
  problems.throw_if_errors();
}

// Unlabelled nodes of a graph are kept, because their neighbours use their features.
void drop_unlabelled_rows(Table& table, const Roles& roles, const settings::Settings& settings,
                          std::vector<std::string>& notes) {
  if (settings.data.missing != "ignore" || !roles.label || settings.is_graph()) return;
  const std::vector<int> rows = rows_with_labels(table, roles, settings.data);
  if (rows.empty()) throw InputError(table.where(*roles.label) + ": no row has a label; check data.label");
  if (rows.size() == table.rows()) return;
  notes.push_back(
      fmt::format("Rows with no label, {} of {}, are left out.", table.rows() - rows.size(), table.rows()));
  table = table.select(rows);
}

}  // namespace

Listing list_spreadsheet(const settings::Settings& settings, Problems& problems) {
  const settings::Settings::Data& data = settings.data;
  TableFile file = read_table(data.path, {data.encoding, data.sheet, named_columns(settings)}, problems);
  const auto rows = std::make_shared<Table>(std::move(file.table));
  Listing listing{.table = rows, .notes = std::move(file.notes), .folder = data.path.parent_path()};
  Table& table = *rows;
  Roles& roles = listing.roles;
  add_path_columns(table, settings);
  roles = find_roles(table, data.label.names, settings, problems);
  if (table.rows() == 0) throw InputError(table.source() + ": no samples; expected rows below the header");
  refuse_summary_row(table, problems);
  drop_unlabelled_rows(table, roles, settings, listing.notes);

  if (!data.array.empty()) {
    listing.source = open_row_array(settings, table, listing.notes);
    return listing;
  }
  if (data.input.empty()) {
    choose_features(table, data, roles, problems);
    if (!has_sound_features(listing, problems)) roles.features.clear();
    return listing;
  }
  roles.input = find_column(table, data.input, "data.input", problems);
  if (roles.input) {
    const auto where = [rows, column = *roles.input](std::size_t row) { return rows->where(row, column); };
    listing.source = open_sample_files({.source = table.source(),
                                        .folder = data.path.parent_path(),
                                        .paths = table.column(*roles.input).cells,
                                        .where = where},
                                       settings, listing.notes, problems);
  }
  return listing;
}

}  // namespace cleanfold::datasets
