#pragma once

#include <map>
#include <span>

#include "datasets/cache/sample_cache.hpp"
#include "records/fields.hpp"
#include "settings/settings.hpp"
#include "tasks/samples.hpp"

namespace cleanfold {

/// Hashes that identify the samples that one fold trained and validated on. They are made of the samples'
/// values alone: no id, group, path or label goes into them, and nothing of a held-out sample.
struct TrainingData {
  // The preprocessing under which other data gives the same hashes.
  std::vector<std::int64_t> shape;  // as in SampleLayout
  std::vector<double> spacing;
  PerChannel<std::vector<double>> window;
  std::string fit;

  /// 16 hex digits for each sample, sorted. A sample that is one value throughout is left out.
  std::string hashes;
  // A row of a few coarse features could be guessed from its hash, and other data has it by chance. So such
  // rows get no hashes of their own, and are found again only in the same places of a table.
  std::string row_mask;  // hex digits, lowest bit first
  std::string rows_hash;

  bool operator==(const TrainingData&) const = default;
  CLEANFOLD_JSON_FIELDS(TrainingData, shape, spacing, window, fit, hashes, row_mask, rows_hash)
};

/// The data of each fold that led to some weights, the oldest first.
using Provenance = std::vector<TrainingData>;

/// The keys under which a fold's model.safetensors keeps its Provenance and its Scaling.
inline constexpr const char* provenance_key = "cleanfold.provenance";
inline constexpr const char* scaling_key = "cleanfold.input";

using Metadata = std::map<std::string, std::string>;

/// That of a safetensors file, read without LibTorch. Empty for any other file.
Metadata read_metadata(const fs::path& file);
/// Empty if the metadata has none. Throws InputError, naming `file`, if it is damaged.
Provenance provenance_in(const Metadata& metadata, const fs::path& file);

/// `inherited`, followed by these rows of the cache. The order of the rows does not matter.
Provenance with_rows(Provenance inherited, const SampleCache& cache, const std::vector<Feature>& features,
                     const Settings::Preprocess& preprocess, std::vector<int> rows);

/// For each row of the cache, whether it is a sample of `data`.
std::vector<bool> find_rows(const TrainingData& data, const SampleCache& cache,
                            const std::vector<Feature>& features);
/// The same for images or volumes with these content hashes.
std::vector<bool> find_hashes(const TrainingData& data, std::span<const std::string> content_hashes);

}  // namespace cleanfold
