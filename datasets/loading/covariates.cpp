#include "datasets/loading/covariates.hpp"

#include "base/hash.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/features/features.hpp"

namespace cleanfold::datasets {
namespace {

// `columns` is what opening the `source` has filled in.
void keep(const SampleSource* source, const Dataset& columns, const Table& table, const fs::path& cache_dir,
          Depth depth, Dataset& dataset, Problems& problems) {
  dataset.covariates.features = columns.features;
  std::ranges::copy(columns.notes, std::back_inserter(dataset.notes));
  if (source == nullptr || depth == Depth::headers) return;
  dataset.covariates.cache =
      ensure_cache(*source, table.rows(), table.source(), cache_dir, problems).value_or("");
  Hasher hasher;
  hasher.add_field(source->fingerprint());
  for (const tasks::Feature& feature : columns.features)
    hasher.add_field(std::to_string(feature.categories.size()));
  dataset.other_hashes.push_back(hasher.hex());
}

}  // namespace

void read_covariates(const Listing& listing, const settings::Settings::Data& data, const fs::path& cache_dir,
                     Depth depth, Dataset& dataset, Problems& problems) {
  if (data.features.empty()) return;
  Roles roles = listing.roles;
  choose_features(*listing.table, data, roles, problems);
  if (!roles.complete || roles.features.empty()) return;
  Dataset columns;
  const auto source = open_features(*listing.table, roles, data, columns, problems);
  keep(source.get(), columns, *listing.table, cache_dir, depth, dataset, problems);
}

void read_covariates_like(const Listing& listing, const std::vector<tasks::Feature>& trained,
                          const fs::path& cache_dir, Depth depth, Dataset& dataset, Problems& problems) {
  const Roles roles{.features = find_trained_columns(*listing.table, trained, problems)};
  if (roles.features.empty()) return;
  Dataset columns;
  const auto source = open_features_like(*listing.table, roles, trained, columns, problems);
  keep(source.get(), columns, *listing.table, cache_dir, depth, dataset, problems);
}

}  // namespace cleanfold::datasets
