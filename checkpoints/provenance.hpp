#pragma once

#include <map>
#include <span>

#include "datasets/cache/sample_cache.hpp"
#include "records/fields.hpp"
#include "settings/settings.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::checkpoints {

/// Hashes that identify the samples that one fold trained and validated on. Only the samples' values are
/// hashed: no id, group, path or label, and no held-out sample.
struct TrainingData {
  // Other data must be preprocessed with these settings to give the same hashes.
  std::vector<std::int64_t> shape;  // as in SampleLayout
  std::vector<double> spacing;
  settings::PerChannel<std::vector<double>> window;
  std::string fit;

  /// 16 hex digits for each sample, sorted. Constant (blank) samples are left out.
  std::string hashes;
  // A table row with a few coarse features could be guessed from its hash, and can occur in other data by
  // chance. So such rows get one hash together, and match only at the same row numbers of a table.
  std::string row_mask;  // bit mask of the row numbers, in hex digits, lowest bit first
  std::string rows_hash;

  bool operator==(const TrainingData&) const = default;
  CLEANFOLD_JSON_FIELDS(TrainingData, shape, spacing, window, fit, hashes, row_mask, rows_hash)
};

/// The training data of every fold that contributed to a set of weights, oldest first.
using Provenance = std::vector<TrainingData>;

/// The keys under which a fold's model.safetensors keeps its Provenance and its Scaling.
inline constexpr const char* provenance_key = "cleanfold.provenance";
inline constexpr const char* scaling_key = "cleanfold.input";

using Metadata = std::map<std::string, std::string>;

/// The metadata of a safetensors file, read without LibTorch. Empty for any other file.
Metadata read_metadata(const fs::path& file);
/// Empty if the metadata has no provenance. Throws InputError, naming `file`, if the provenance is damaged.
Provenance provenance_in(const Metadata& metadata, const fs::path& file);

/// `inherited`, plus an entry for these rows of the cache. The order of the rows does not matter.
Provenance with_rows(Provenance inherited, const datasets::SampleCache& cache,
                     const std::vector<tasks::Feature>& features,
                     const settings::Settings::Preprocess& preprocess, std::vector<int> rows);

/// For each row of the cache, whether it is a sample of `data`.
std::vector<bool> find_rows(const TrainingData& data, const datasets::SampleCache& cache,
                            const std::vector<tasks::Feature>& features);
/// Like find_rows(), for images or volumes with these content hashes.
std::vector<bool> find_hashes(const TrainingData& data, std::span<const std::string> content_hashes);

}  // namespace cleanfold::checkpoints
