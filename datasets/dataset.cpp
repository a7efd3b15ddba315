#include "datasets/dataset.hpp"

#include <fmt/format.h>

#include <system_error>

#include "base/text.hpp"
#include "datasets/cache_builder.hpp"
#include "datasets/identities.hpp"
#include "datasets/labels.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/spelling.hpp"

namespace cleanfold {
namespace {

// Features are included, since a numeric patient id may be among them. Of a wide table, copying them all
// would take ten times the memory of its file, so there the name decides.
std::vector<Column> other_columns(const Table& table, const Roles& roles) {
  std::vector<bool> by_name(table.names().size());
  for (const std::size_t column : roles.features) by_name[column] = roles.features.size() > 200;
  std::vector<Column> columns;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string& name = table.names()[column];
    if (name.empty() || roles.claims(column) || (by_name[column] && !names_an_identifier(name))) continue;
    columns.push_back(table.column(column));
  }
  return columns;
}

void warn_of_unused_preprocessing(const Settings& settings, const Listing& listing, Problems& problems) {
  if (listing.source->layout().shape.size() > 1) return;
  const Settings::Preprocess& steps = settings.preprocess;
  if (steps.size.empty() && steps.spacing.empty() && steps.window.empty() && !steps.channels) return;
  problems.warn(fmt::format(
      "{}: preprocess.size, spacing, window and channels are for images and volumes, so they do nothing "
      "to these features",
      listing.table->source()));
}

Dataset read_dataset(const Settings& settings, const fs::path& cache_dir, Depth depth, Problems& problems) {
  const Listing listing = list_samples(settings, problems);
  const Table& table = *listing.table;
  const Roles& roles = listing.roles;

  Dataset dataset{.other_columns = other_columns(table, roles), .notes = listing.notes};
  dataset.samples.task = task_named(settings.data.task);
  dataset.samples.ids = read_ids(table, roles, problems);
  if (roles.label) {
    read_classes(table, *roles.label, settings.data.positive, dataset.samples, dataset.notes, problems);
  }
  if (roles.group) dataset.samples.groups = read_groups(table, *roles.group, problems);
  if (roles.fold) dataset.supplied_folds = read_filled(table, *roles.fold, "a fold", problems);
  if (!listing.source) return dataset;
  dataset.layout = listing.source->layout();
  warn_of_unused_preprocessing(settings, listing, problems);
  if (settings.data.group.column.empty() && !settings.data.group.declined) {
    warn_of_repeated_patients(table.source(), dataset.samples.ids, listing.source->patients(), problems);
  }

  // Bad cells do not stop the search for bad files, but nobody should wait for that over a misspelt setting.
  if (depth == Depth::headers || !roles.complete) return dataset;
  if (const auto file = ensure_cache(*listing.source, table.rows(), table.source(), cache_dir, problems)) {
    dataset.cache = *file;
    const SampleCache cache(*file);
    for (std::size_t row = 0; row < cache.rows(); ++row) {
      dataset.content_hashes.emplace_back(cache.content_hash(row));
    }
  }
  return dataset;
}

}  // namespace

std::optional<Dataset> load_dataset(const Settings& settings, const fs::path& cache_dir, Depth depth,
                                    Problems& problems) {
  Problems own;  // `problems` may hold another arm's errors, or these very ones
  std::optional<Dataset> dataset;
  try {
    dataset = read_dataset(settings, cache_dir, depth, own);
  } catch (const InputError& error) {
    own.error(error.what());
  } catch (const std::system_error& error) {
    own.error(error.what());
  }
  for (const std::string& message : own.errors()) problems.error(message);
  for (const std::string& message : own.warnings()) problems.warn(message);
  if (!own.errors().empty()) return std::nullopt;
  return dataset;
}

}  // namespace cleanfold
