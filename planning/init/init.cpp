#include "planning/init/init.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "datasets/formats/table_file.hpp"
#include "datasets/formats/workbook.hpp"
#include "datasets/layouts/catalog.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/loading/load.hpp"
#include "datasets/masks/mask_list.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::string_view introduction =
    R"(# Written by `cleanfold init`. Read what is marked as a guess, and then:
#   cleanfold check THIS.toml   # shows how the data is read and split
#   cleanfold run THIS.toml
)";

Draft draft_for(const fs::path& path) {
  Draft draft;
  draft.set("data.path", path.string());
  return draft;
}

void guess_graph(const datasets::Table& table, const fs::path& file, Draft& draft) {
  const std::string id = draft.settings().data.id;
  std::vector<std::string> ids;
  for (std::size_t row = 0; id.empty() && row < table.rows(); ++row) ids.push_back(std::to_string(row));
  if (!id.empty()) ids = table.column(std::ranges::find(table.names(), id) - table.names().begin()).cells;
  if (const auto edges = edge_list_beside(file, ids))
    draft.set("data.edges", edges->string(), "guess: it joins the rows of the table into a graph");
}

void guess_sheet(const fs::path& file, Draft& draft) {
  if (!datasets::is_workbook(file)) return;
  const std::vector<std::string> sheets = datasets::Workbook(file).filled_sheets();
  if (sheets.size() > 1)
    draft.set("data.sheet", sheets[0],
              "guess: the largest; or " + list_some({sheets.begin() + 1, sheets.end()}));
}

// Empty if the table lists no files and `needs_files`.
std::optional<Draft> guess_table(const fs::path& file, bool needs_files) {
  Draft draft = draft_for(file);
  guess_sheet(file, draft);
  Problems reported_later;
  datasets::Table table =
      datasets::read_table(file, {.sheet = draft.settings().data.sheet}, reported_later).table;
  if (table.rows() == 0) throw InputError(table.source() + ": no samples; expected rows below the header");
  table = with_found_paths(std::move(table), file.parent_path());
  Columns columns = survey_columns(table, file.parent_path());
  const auto input = guess_files(columns, draft);
  if (needs_files && !(input && input->found)) return std::nullopt;
  const Columns unused = guess_identities(table, columns, draft);
  if (!draft.has("data.label")) guess_targets(table, columns, draft);
  if (input) {
    guess_preprocessing({.folder = file.parent_path(), .paths = table.column(input->index).cells}, {}, draft);
  } else if (const auto array = columns.empty() ? array_beside(file) : std::nullopt) {
    draft.set("data.array", array->string(), "guess: the table has no features, and this lies beside it");
  } else {
    guess_features(table, columns, unused, draft);
    guess_graph(table, file, draft);
  }
  return draft;
}

Draft guess_catalog(const datasets::Catalog& catalog, Draft draft) {
  const datasets::Listing& listing = catalog.listing;
  const datasets::Table& table = *listing.table;
  draft.set("data.path", draft.settings().data.path.string(), catalog.kind);
  if (catalog.has_masks) draft.set("data.task", "segmentation");
  if (!listing.roles.id) {  // a datalist, with user-defined keys
    Columns columns = survey_columns(table, listing.folder);
    std::erase_if(columns, [&](const ColumnFacts& column) {
      return column.index == listing.roles.input ||
             (catalog.has_masks && column.index == listing.roles.label);
    });
    draft.set("data.input", table.names()[*listing.roles.input]);
    guess_identities(table, columns, draft);
    if (listing.roles.fold && !draft.has("folds.column"))
      draft.set("data.ignore", Json::array({"fold"}), "so that new folds are drawn");
    if (!catalog.has_masks) guess_targets(table, columns, draft);
  }
  guess_preprocessing({.folder = listing.folder,
                       .paths = table.column(*listing.roles.input).cells,
                       .more_channels = catalog.more_channels},
                      catalog.modalities, draft);
  return draft;
}

// 3D Slicer gives a file a further layer only where its segments overlap.
void guess_overlaps(Draft& draft) try {
  Problems reported_later;
  const settings::Settings settings = draft.settings();
  const datasets::Listing listing = datasets::list_samples(settings, reported_later);
  if (!listing.source || !listing.roles.label) return;
  for (const datasets::Mask& mask :
       datasets::list_masks(listing, settings.preprocess, reported_later).masks) {
    if (std::ranges::any_of(mask.segments(), &datasets::Segment::layer))
      draft.set("data.overlapping", true, "the masks have layers, so each segment is scored whole");
  }
} catch (const InputError&) {
  return;  // loading the data reports it
}

// An archive's arrays have fixed names, so only the task is unknown. Take the first that can read the labels.
Draft guess_archive(const fs::path& file) {
  for (const tasks::Task* task : tasks::all_tasks()) {
    Draft draft = draft_for(file);
    draft.set("data.task", task->name, "guess, by the labels");
    Problems problems;
    const std::optional<datasets::Dataset> data =
        datasets::load_dataset(draft.settings(), {}, datasets::Depth::headers, problems);
    if (!data) continue;
    const datasets::Listing listing = datasets::list_samples(draft.settings(), problems);
    Columns columns = survey_columns(*listing.table, {});
    std::erase_if(columns, [&](const ColumnFacts& column) { return listing.roles.claims(column.index); });
    guess_identities(*listing.table, columns, draft);
    if (const auto& shape = data->layout.shape; shape.size() == 3 && !draft.settings().data.task->has_masks)
      guess_image_size({static_cast<double>(shape[1]), static_cast<double>(shape[2])}, draft);
    return draft;
  }
  return draft_for(file);
}

Draft guess_data(const Located& located) {
  const fs::path& path = located.path;
  Draft draft = draft_for(path);
  if (!located.table.empty()) {
    const std::vector<std::string> samples = datasets::find_samples(path).samples;
    const bool has_own =
        std::ranges::any_of(samples, [](const std::string& one) { return one.find('/') != one.npos; });
    if (auto guess = guess_table(located.table, has_own)) return *guess;
  }
  Problems reported_later;
  if (const auto catalog = datasets::read_catalog(draft.settings(), reported_later))
    return guess_catalog(*catalog, draft);
  if (fs::is_directory(path)) {
    draft.set("data.path", path.string(), "a folder for each class");
    guess_preprocessing({.folder = path, .paths = datasets::find_samples(path).samples}, {}, draft);
    return draft;
  }
  datasets::refuse_foreign_file(path);
  if (lower(path.extension().string()) == ".npz") return guess_archive(path);
  return *guess_table(path, false);
}

}  // namespace

std::string propose_experiment(const fs::path& path, const Budget& budget, Problems& problems) {
  try {
    const Located located = locate_data(path);
    Draft draft = guess_data(located);
    if (draft.settings().data.task->has_masks) guess_overlaps(draft);
    const settings::Settings settings = draft.settings();
    if (!located.table.empty() && settings.data.path != located.table)
      problems.warn(display_path(located.table) +
                    " is not used, as no column of it has paths that start from its folder");
    const std::optional<datasets::Dataset> data =
        datasets::load_dataset(settings, {}, datasets::Depth::headers, problems);
    if (data) guess_subjects(*data, draft);
    if (data && !data->samples.labels.empty() && data->samples.classes.size() > 2)
      draft.suggest("data.task", "ordinal", "if the classes have an order, as grades do");
    if (data) guess_positive(data->samples, draft);
    const std::string arms = data ? guess_training(*data, budget, draft) : "";
    return std::string(introduction) + draft.text() + arms;
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

}  // namespace cleanfold::planning
