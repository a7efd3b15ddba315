#pragma once

#include <vector>

#include "records/fold_files.hpp"

namespace cleanfold {

/// The lines of a fold's metrics.jsonl, with rising epochs. The file is appended to and not synced, so it
/// may be missing, or end in a line that is being written or that a crash has torn: that line is left out.
std::vector<Json> read_history(const FoldFiles& files);

}  // namespace cleanfold
