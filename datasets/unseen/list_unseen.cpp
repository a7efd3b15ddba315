#include <fmt/format.h>

#include <algorithm>

#include "base/permissions.hpp"
#include "base/text.hpp"
#include "datasets/features/features.hpp"
#include "datasets/formats/array.hpp"
#include "datasets/formats/dicom/series.hpp"
#include "datasets/formats/table_file.hpp"
#include "datasets/formats/workbook.hpp"
#include "datasets/layouts/catalog.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/sources/row_array.hpp"
#include "datasets/sources/sample_files.hpp"
#include "datasets/tables/path_pattern.hpp"
#include "datasets/tables/spelling.hpp"
#include "datasets/unseen/listing.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

std::optional<std::size_t> first_column_of(const Table& table, const Names& names) {
  for (const std::string& name : names) {
    Problems absent;
    if (const auto column = name.empty() ? std::nullopt : find_column(table, name, "", absent)) return column;
  }
  return std::nullopt;
}

void find_identities(const TrainingContext& training, Listing& listing) {
  const settings::Settings& settings = training.settings;
  const Table& table = *listing.table;
  listing.roles.group = first_column_of(table, {settings.data.group.column});
  listing.roles.id = first_column_of(table, {settings.data.id, settings.is_graph() ? "id" : ""});
  if (listing.roles.id || settings.data.id.empty()) return;
  listing.notes.push_back(fmt::format("{} has no {} {}, so the ids are {}.", table.source(), table.noun(),
                                      in_quotes(settings.data.id),
                                      listing.roles.input ? "the paths" : "row numbers from 0"));
}

// Regression targets and binary labels have the names of their columns.
void find_labels(const TrainingContext& training, Listing& listing, Problems& problems) {
  const Table& table = *listing.table;
  const tasks::Task& task = *training.samples.task;
  const Names& named = training.settings.data.label.names;
  std::vector<std::size_t> columns;
  Names missing;
  for (const std::string& name : task.has_target_columns ? training.samples.classes : Names()) {
    const auto column = first_column_of(table, {name});
    column ? columns.push_back(*column) : missing.push_back(in_quotes(name));
  }
  if (!columns.empty() && missing.empty()) {
    listing.roles.label = columns.front();
    listing.roles.further_labels.assign(columns.begin() + 1, columns.end());
  } else if (named.size() == 1) {
    listing.roles.label = first_column_of(table, {named[0], task.has_masks ? "mask" : ""});
  } else if (!columns.empty()) {
    problems.warn(
        fmt::format("{}: nothing is scored, as there is no column {}", table.source(), list_some(missing)));
  }
}

void open_named_files(const settings::Settings& settings, const Names& choices, Listing& listing,
                      Problems& problems) {
  const Table& table = *listing.table;
  listing.roles.input = first_column_of(table, choices);
  if (!listing.roles.input) {
    throw InputError(fmt::format(
        "{}: expected the paths of images or scans in a column {}, found the columns {}; name it so",
        table.source(), in_quotes(choices[0]), list_some(table.names())));
  }
  const std::size_t column = *listing.roles.input;
  listing.source = open_sample_files(
      {.source = table.source(),
       .folder = listing.folder,
       .paths = table.column(column).cells,
       .where = [rows = listing.table, column](std::size_t row) { return rows->where(row, column); }},
      settings, listing.notes, problems);
}

// New data may have a plain column of paths instead of the training's pattern, and need not have masks.
void add_path_columns(Table& table, const settings::Settings& settings) {
  Problems absent;
  add_path_column(table, settings.data.input, "", absent);
  if (!settings.data.task->has_masks) return;
  Table with_masks = table;
  add_path_column(with_masks, settings.data.label.names.front(), "", absent);
  const auto exists = [&](const std::string& cell) {
    return fs::exists(settings.data.path.parent_path() / cell);
  };
  if (std::ranges::any_of(with_masks.column(with_masks.names().size() - 1).cells, exists)) table = with_masks;
}

Listing list_rows(const settings::Settings& settings, const TrainingContext& training, Problems& problems) {
  const settings::Settings::Data& own = training.settings.data;
  Names expected = columns_named_by(own.input.empty() ? "image" : own.input);
  Names inputs{own.input};
  if (expected != inputs)
    inputs.insert(own.input.empty() ? inputs.begin() : inputs.end(), {"image", "path", "file"});
  expected.insert(expected.end(), {own.group.column, own.id});
  expected.insert(expected.end(), own.label.names.begin(), own.label.names.end());
  for (const tasks::Feature& feature : training.features) expected.push_back(feature.name);
  for (const tasks::Feature& feature : training.covariates) expected.push_back(feature.name);
  std::erase(expected, "");
  TableFile file = read_table(settings.data.path, {own.encoding, settings.data.sheet, expected}, problems);
  add_path_columns(file.table, settings);
  Listing listing{.table = std::make_shared<Table>(std::move(file.table)),
                  .notes = std::move(file.notes),
                  .folder = settings.data.path.parent_path()};
  if (listing.table->rows() == 0)
    throw InputError(listing.table->source() + ": no samples; expected rows below the header");
  if (!training.features.empty()) {
    listing.roles.features = find_trained_columns(*listing.table, training.features, problems);
  } else if (own.array.empty()) {
    open_named_files(settings, inputs, listing, problems);
  } else if (fs::exists(settings.data.array)) {
    listing.source = open_row_array(settings, *listing.table, listing.notes);
  } else {
    throw InputError(fmt::format("{}: the run was trained on data.array; save the values of these rows as {}",
                                 listing.table->source(), display_path(settings.data.array)));
  }
  find_labels(training, listing, problems);
  find_identities(training, listing);
  return listing;
}

Listing list_bare_array(const settings::Settings& settings) {
  const auto table = std::make_shared<Table>(display_path(settings.data.array), Names());
  try {
    const MappedFile file(settings.data.array);
    const NpyHeader header = read_npy(file.bytes()).header;
    if (header.rows() == 0 || header.row_elements() == 0) throw InputError("no samples; the array is empty");
    for (std::size_t row = 0; row < header.rows(); ++row) table->add_row({});
  } catch (const InputError& error) {
    throw InputError(table->source() + ": " + error.what());
  }
  Listing listing{.table = table};
  listing.source = open_row_array(settings, *table, listing.notes);
  return listing;
}

Listing list_arrays(settings::Settings settings, const TrainingContext& training, Problems& problems) {
  const Names present = archive_names(settings.data.path);
  const auto has = [&](const std::string& name) { return std::ranges::count(present, name) > 0; };
  settings::Settings::Data& data = settings.data;
  if (!has(data.input)) data.input = present.size() == 1 ? present[0] : "";
  if (!std::ranges::all_of(data.label.names, has)) {
    const Names usual{"label", "y", "Y", "labels"};
    const auto found = std::ranges::find_if(usual, has);
    data.label.names = found == usual.end() ? Names() : Names{*found};
  }
  Listing listing = list_archive(settings, problems);
  find_identities(training, listing);
  return listing;
}

// A datalist need not have labels.
std::optional<Listing> list_catalog(settings::Settings settings, const TrainingContext& training,
                                    Problems& problems) {
  Problems trial;
  std::optional<Catalog> catalog = read_catalog(settings, trial);
  if (!catalog) return std::nullopt;
  if (!catalog->listing.roles.label) settings.data.label.names.clear();
  catalog = read_catalog(settings, problems);
  Listing listing = open_catalog(std::move(catalog).value(), settings, problems);
  listing.ignore_label = {};
  if (!listing.roles.id) find_identities(training, listing);
  return listing;
}

}  // namespace

settings::Settings settings_for_unseen(const fs::path& path, const TrainingContext& training) {
  settings::Settings settings = training.settings;
  settings::Settings::Data& data = settings.data;
  data.path = fs::absolute(path).lexically_normal();
  if (!data.path.has_filename()) data.path = data.path.parent_path();
  const std::string extension = lower(data.path.extension().string());
  const bool has_rows =
      !data.array.empty() || (extension == ".npy" && training.inputs.shape.size() == 1 && data.input.empty());
  data.array = !has_rows || extension == ".npz" ? ""
               : extension == ".npy"            ? data.path
                                                : fs::path(data.path).replace_extension(".npy");
  if (is_workbook(data.path) && fs::exists(data.path) && Workbook(data.path).filled_sheets().size() == 1)
    data.sheet.clear();
  data.classes = training.inputs.mask_classes;
  data.ignore_label = training.inputs.ignore_label;
  data.group = {};
  data.id.clear();
  data.features.clear();
  data.ignore.clear();
  settings.preprocess.follows_a_run = true;
  settings.preprocess.raw_radiographs = training.inputs.readers == 0;
  if (training.inputs.full_scale > 1) settings.preprocess.picture_white = training.inputs.full_scale;
  settings.folds = settings::default_settings().folds;
  return settings;
}

Listing list_unseen(const settings::Settings& settings, const TrainingContext& training, Problems& problems) {
  const fs::path& path = settings.data.path;
  if (!fs::exists(path)) throw InputError(no_such_file(path, display_path(path)));
  for (const fs::path& source : {path, settings.data.array, settings.data.edges})
    permissions::add_source(source);
  const std::string extension = lower(path.extension().string());
  const bool has_files = fs::is_directory(path) || sample_ending(path.string()) > 0 ||
                         (fs::is_regular_file(path) && is_dicom_file(path));
  if (!training.features.empty() && (has_files || extension == ".npz" || extension == ".json")) {
    throw InputError(fmt::format(
        "{}: expected a CSV file, as the run was trained on a table, whose features are found by name",
        display_path(path)));
  }
  if (path == settings.data.array) return list_bare_array(settings);
  if (auto listing = list_catalog(settings, training, problems)) return *std::move(listing);
  if (has_files) return list_loose_files(settings, training, problems);
  refuse_foreign_file(path);
  return extension == ".npz" ? list_arrays(settings, training, problems)
                             : list_rows(settings, training, problems);
}

}  // namespace cleanfold::datasets
