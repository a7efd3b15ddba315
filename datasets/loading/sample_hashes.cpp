#include "datasets/loading/sample_hashes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "datasets/formats/table_file.hpp"
#include "datasets/layouts/layout.hpp"
#include "datasets/tables/identities.hpp"

namespace cleanfold::datasets {
namespace {

std::string origin_of_file(const fs::path& folder, std::string written) {
  std::error_code not_a_file;
  if (!fs::exists(folder / written, not_a_file)) std::ranges::replace(written, '\\', '/');
  const fs::path file = fs::weakly_canonical(folder / written);
  return hash_bytes(fmt::format("{} {}", file.string(), fs::file_size(file, not_a_file)));
}

}  // namespace

std::vector<std::string> origins_of(const Listing& listing, const settings::Settings& settings,
                                    const tasks::Samples& samples) {
  const settings::Settings::Data& data = settings.data;
  const auto column = listing.roles.input;
  const bool of_sheet = data.array.empty() && is_workbook(data.path);
  const std::string whole =
      column ? ""
             : hash_file(data.array.empty() ? data.path : data.array) + (of_sheet ? data.sheet : data.input);
  std::vector<std::string> origins(samples.size());
  parallel_for(origins.size(), [&](std::size_t sample) {
    const int row = samples.cache_row(static_cast<int>(sample));
    origins[sample] = column ? origin_of_file(listing.folder, std::string(listing.table->cell(row, *column)))
                             : hash_bytes(fmt::format("{} {}", whole, listing.table->original_row(row)));
  });
  return origins;
}

SampleHashes sample_hashes_of(const Dataset& dataset) {
  constexpr double negligible_pairs = 0.01;
  return {dataset.chance_pairs < negligible_pairs ? dataset.content_hashes : std::vector<std::string>(),
          dataset.origins};
}

void SeenSamples::add(const tasks::Samples& samples, const SampleHashes& traces,
                      const std::vector<int>& rows) {
  for (const int row : rows) {
    if (!traces.contents.empty()) traces_.insert(traces.contents.at(row));
    if (!traces.origins.empty()) traces_.insert(traces.origins.at(row));
    if (!samples.groups.empty()) groups_.insert(normalize_group(samples.groups[row]));
  }
}

bool SeenSamples::has_sample(const SampleHashes& traces, int row) const {
  const auto is_in = [&](const std::vector<std::string>& all) {
    return !all.empty() && traces_.contains(all[row]);
  };
  return is_in(traces.contents) || is_in(traces.origins);
}

bool SeenSamples::has_group(const tasks::Samples& samples, int row) const {
  return !samples.groups.empty() && groups_.contains(normalize_group(samples.groups[row]));
}

const std::string* SeenSamples::original_of(const SampleHashes& traces, int row) const {
  const auto entry = traces.contents.empty() ? originals_.end() : originals_.find(traces.contents[row]);
  return entry == originals_.end() ? nullptr : &entry->second;
}

}  // namespace cleanfold::datasets
