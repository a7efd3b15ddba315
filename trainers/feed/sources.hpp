#pragma once

#include <optional>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "records/run_record.hpp"

namespace cleanfold::trainers {

/// A cache file, or its copy on this node's local disk if it was staged there. Throws InputError if it is
/// missing.
fs::path nearest_copy(const fs::path& file);

/// The nearest copies of a recipe's cache files, opened.
struct Sources {
  /// Throws InputError if a file is missing.
  explicit Sources(const records::Recipe& recipe);

  datasets::SampleCache cache;
  std::optional<datasets::MaskCache> masks;
  fs::path edges;  // for read_edges()
};

}  // namespace cleanfold::trainers
