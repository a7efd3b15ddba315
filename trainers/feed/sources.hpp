#pragma once

#include <optional>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "records/run_record.hpp"

namespace cleanfold {

/// A recipe's files in the cache, opened: on this node's own disk, if they were staged there.
struct Sources {
  /// Throws InputError if one is gone.
  explicit Sources(const Recipe& recipe);

  SampleCache cache;
  std::optional<MaskCache> masks;
  fs::path edges;  // for read_edges()
};

}  // namespace cleanfold
