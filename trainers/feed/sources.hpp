#pragma once

#include <optional>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "records/run_record.hpp"

namespace cleanfold::trainers {

/// A recipe's cache files, opened. Uses the copies on this node's local disk if they were staged there.
struct Sources {
  /// Throws InputError if a file is missing.
  explicit Sources(const records::Recipe& recipe);

  datasets::SampleCache cache;
  std::optional<datasets::MaskCache> masks;
  fs::path edges;  // for read_edges()
};

}  // namespace cleanfold::trainers
