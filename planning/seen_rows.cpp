#include "planning/seen_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold::planning {
namespace {

struct HashingSink final : datasets::SampleSink {
  explicit HashingSink(std::size_t rows) : hashes(rows) {}
  bool wants(std::size_t) override { return true; }
  void put(std::size_t row, std::string_view elements) override { hashes[row] = hash_bytes(elements); }
  void reject(std::size_t, std::string) override {}

  std::vector<std::string> hashes;
};

// Empty if the data cannot be read with these settings.
std::vector<std::string> content_hashes(const settings::Settings& settings, const fs::path& cache_dir) {
  Problems ignored;
  datasets::Listing listing;
  try {
    listing = datasets::list_samples(settings, ignored);
  } catch (const InputError&) {
    return {};
  }
  if (!listing.source || !listing.source->is_valid()) return {};
  const std::size_t rows = listing.table->rows();
  const fs::path file = datasets::cache_path(*listing.source, rows, cache_dir).replace_extension(".hashes");
  if (fs::is_regular_file(file)) {
    std::vector<std::string> kept = split(read_file(file), '\n');
    if (kept.size() == rows) return kept;
  }
  HashingSink sink(rows);
  listing.source->decode(sink);
  if (::access(cache_dir.c_str(), W_OK) == 0)
    write_atomically(file, fmt::format("{}", fmt::join(sink.hashes, "\n")));
  return std::move(sink.hashes);
}

bool needs_decoding(const checkpoints::TrainingData& data, const datasets::Dataset& dataset,
                    const settings::Settings::Preprocess& own) {
  if (data.shape.size() < 3 || data.shape.size() != dataset.layout.shape.size()) return false;
  return data.shape != dataset.layout.shape || data.spacing != own.spacing || data.window != own.window ||
         data.fit != own.fit;
}

std::vector<std::string> hashes_as_in(const checkpoints::TrainingData& data, const datasets::Dataset& dataset,
                                      settings::Settings settings) {
  settings::Settings::Preprocess& preprocess = settings.preprocess;
  std::tie(preprocess.spacing, preprocess.window, preprocess.fit) =
      std::tie(data.spacing, data.window, data.fit);
  if (data.shape[0] != dataset.layout.shape[0]) {
    if (data.shape[0] != 1 && data.shape[0] != 3) return {};
    preprocess.channels = static_cast<int>(data.shape[0]);
  }
  preprocess.size.assign(data.shape.begin() + 1, data.shape.end());
  const fs::path cache_dir = dataset.cache.parent_path();
  if (std::ranges::all_of(preprocess.size, [](int length) { return length > 0; }))
    return content_hashes(settings, cache_dir);

  // The samples were not resized, and their sizes may differ.
  preprocess.size.clear();
  std::vector<std::string> hashes = content_hashes(settings, cache_dir);
  preprocess.allows_any_size = true;
  return hashes.empty() ? content_hashes(settings, cache_dir) : hashes;
}

std::vector<int> samples_in(const std::vector<std::vector<bool>>& findings, const tasks::Samples& samples) {
  std::vector<int> rows;
  for (int row = 0; row < std::ssize(samples.ids); ++row) {
    const auto has = [&](const std::vector<bool>& found) {
      return !found.empty() && found[samples.cache_row(row)];
    };
    if (std::ranges::any_of(findings, has)) rows.push_back(row);
  }
  return rows;
}

std::vector<std::vector<bool>> find_in_cache(const checkpoints::Provenance& provenance,
                                             const datasets::Dataset& dataset) {
  const datasets::SampleCache cache(dataset.cache);
  std::vector<std::vector<bool>> findings;
  for (const checkpoints::TrainingData& data : provenance)
    findings.push_back(checkpoints::find_rows(data, cache, dataset.features));
  return findings;
}

}  // namespace

std::vector<int> seen_rows(const checkpoints::Provenance& provenance, const datasets::Dataset& dataset) {
  return samples_in(find_in_cache(provenance, dataset), dataset.samples);
}

std::vector<int> seen_rows(const checkpoints::Provenance& provenance, const datasets::Dataset& dataset,
                           const settings::Settings& settings) {
  std::vector<std::vector<bool>> findings = find_in_cache(provenance, dataset);
  for (const checkpoints::TrainingData& data : provenance) {
    if (needs_decoding(data, dataset, settings.preprocess))
      findings.push_back(checkpoints::find_hashes(data, hashes_as_in(data, dataset, settings)));
  }
  return samples_in(findings, dataset.samples);
}

}  // namespace cleanfold::planning
