#include "datasets/loading/load.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "datasets/cohort/cohort.hpp"
#include "datasets/copies/in_dataset.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/features/features.hpp"
#include "datasets/features/graph.hpp"
#include "datasets/features/targets.hpp"
#include "datasets/layouts/derived_groups.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/loading/covariates.hpp"
#include "datasets/loading/sample_hashes.hpp"
#include "datasets/masks/masks.hpp"
#include "datasets/tables/identities.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"
#include "folds/bags.hpp"
#include "folds/mixed_groups.hpp"

namespace cleanfold::datasets {
namespace {

// Feature columns are included, because one may be a numeric patient id. With over 200 features, only those
// named like an id are kept: copying all would take ten times the file's size in memory.
std::vector<tasks::Column> other_columns(const Table& table, const Roles& roles) {
  std::vector<bool> by_name(table.names().size());
  for (const std::size_t column : roles.features) by_name[column] = roles.features.size() > 200;
  std::vector<tasks::Column> columns;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string& name = table.names()[column];
    if (name.empty() || roles.claims(column) || (by_name[column] && !names_an_identifier(name))) continue;
    columns.push_back(table.column(column));
  }
  return columns;
}

void warn_of_unused_preprocessing(const settings::Settings& settings, const Listing& listing,
                                  Problems& problems) {
  if (listing.source->layout().shape.size() > 1) return;
  const settings::Settings::Preprocess& steps = settings.preprocess;
  if (steps.size.empty() && steps.spacing.empty() && steps.window.empty() && !steps.channels) return;
  problems.warn(fmt::format(
      "{}: preprocess.size, spacing, window and channels are for images and volumes, so they do nothing "
      "to these features",
      listing.table->source()));
}

// Reads the samples' targets, groups, supplied folds and other columns.
void describe_samples(const Table& table, const Roles& roles, const settings::Settings& settings,
                      Dataset& dataset, Problems& problems) {
  tasks::Samples& samples = dataset.samples;
  dataset.other_columns = other_columns(table, roles);
  if (roles.label) read_targets(table, roles, settings.data, dataset, problems);
  if (roles.group) {
    read_groups(table, *roles.group, samples, problems);
    dataset.lost_digits = describe_lost_digits(table, *roles.group);
  }
  if (roles.fold) dataset.supplied_folds = read_filled(table, *roles.fold, "a fold", problems);
}

// On entry, samples.ids has all nodes. On return, it has only the labelled nodes.
void describe_nodes(const Table& table, const Roles& roles, const settings::Settings& settings,
                    Dataset& dataset, Problems& problems) {
  if (!roles.label) return;
  tasks::Samples& samples = dataset.samples;
  samples.nodes = labelled_nodes(table, roles);
  if (samples.nodes.empty()) {
    problems.error(table.where(*roles.label) + ": no node has a label; check data.label and data.path");
    return;
  }
  const std::vector<std::string> ids = std::exchange(samples.ids, {});
  for (const int row : samples.nodes) samples.ids.push_back(ids[row]);
  if (samples.size() < ids.size()) {
    dataset.notes.push_back(
        fmt::format("Nodes with no label, {} of {}, stay in the graph but are not scored.",
                    ids.size() - samples.size(), ids.size()));
  }
  describe_samples(table.select(samples.nodes), roles, settings, dataset, problems);
}

void take_hashes(Dataset& dataset) {
  const SampleCache cache(dataset.cache);
  const tasks::Samples& samples = dataset.samples;
  for (int sample = 0; sample < std::ssize(samples.ids); ++sample) {
    dataset.content_hashes.emplace_back(cache.content_hash(samples.cache_row(sample)));
  }
  if (!samples.nodes.empty()) {
    Hasher nodes;
    for (std::size_t row = 0; row < cache.rows(); ++row) nodes.add(cache.content_hash(row));
    for (const int row : samples.nodes) nodes.add_field(std::to_string(row));
    dataset.other_hashes.push_back(nodes.hex());
  }
  // The same values give different inputs as category codes than as numbers, so the type is hashed too.
  for (std::size_t i = 0; i < dataset.features.size(); ++i) {
    const std::size_t categories = dataset.features[i].categories.size();
    if (categories > 0) dataset.other_hashes.push_back(hash_bytes(fmt::format("{} {}", i, categories)));
  }
}

Dataset read_dataset(const settings::Settings& settings, const fs::path& cache_dir, Depth depth,
                     Problems& problems) {
  Listing listing = list_samples(settings, problems);
  const Table& table = *listing.table;
  const Roles& roles = listing.roles;

  Dataset dataset{.files_per_sample = listing.files_per_sample, .notes = listing.notes};
  dataset.files = files_named(listing, settings);
  dataset.samples.task = settings.data.task;
  dataset.samples.group_rules = settings.group_rules();
  if (listing.source) read_covariates(listing, settings.data, cache_dir, depth, dataset, problems);
  if (!roles.features.empty()) listing.source = open_features(table, roles, settings.data, dataset, problems);
  dataset.samples.ids = read_ids(table, roles, problems);
  std::vector<Edge> edges;
  if (!settings.is_graph()) {
    describe_samples(table, roles, settings, dataset, problems);
  } else if (roles.complete) {
    edges = read_edge_list(settings.data, dataset.samples.ids, dataset.notes, problems);
    describe_nodes(table, roles, settings, dataset, problems);
  }
  if (!listing.source) return dataset;
  dataset.layout = listing.source->layout();
  if (const auto file = listing.source->grid_of(0); file && file->modality == "PT")
    dataset.pet_in_suv = file->in_suv;
  if (settings.data.task->has_masks) read_masks(listing, settings, cache_dir, depth, dataset, problems);
  if (settings.is_graph() && dataset.layout.shape.size() > 1) {
    throw InputError(table.source() +
                     ": data.edges needs a row of features for each node, found images or "
                     "volumes; flatten them, or remove data.edges");
  }
  warn_of_unused_preprocessing(settings, listing, problems);
  dataset.has_id_column = roles.id.has_value();
  dataset.paths = paths_of(listing);
  dataset.dicom_patients = listing.source->patients();
  if (problems.errors().empty()) {
    folds::note_mixed_groups(folds::find_mixed_groups(dataset.samples), dataset.notes);
    dataset.cohort = cohort_of(listing, dataset, settings, problems);
    if (settings.data.bags) folds::check_bags(dataset.samples, {}, table.source(), problems);
  }

  // Bad cells do not stop the slow check of the files, but a misspelt setting is reported without that wait.
  if (depth == Depth::headers || !roles.complete) return dataset;
  if (const auto file = ensure_cache(*listing.source, table.rows(), table.source(), cache_dir, problems)) {
    dataset.cache = *file;
    take_hashes(dataset);
    dataset.samples.first_copy = copies_in(dataset, *listing.source, settings);
    dataset.origins = origins_of(listing, settings, dataset.samples);
  }
  if (!edges.empty()) {
    dataset.edges = store_edges(edges, cache_dir);
    dataset.other_hashes.push_back(dataset.edges.stem().string());
  }
  return dataset;
}

}  // namespace

std::optional<Dataset> load_dataset(const settings::Settings& settings, const fs::path& cache_dir,
                                    Depth depth, Problems& problems) {
  std::optional<Dataset> dataset;
  const bool sound = without_errors(
      [&](Problems& own) { dataset = read_dataset(settings, cache_dir, depth, own); }, problems);
  if (!sound) return std::nullopt;
  return dataset;
}

}  // namespace cleanfold::datasets
