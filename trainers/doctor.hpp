#pragma once

#include "base/json.hpp"

namespace cleanfold {

/// The worker's half of `cleanfold doctor`, as a list of Checkups. `subject` is "cpu", "cuda" for the GPU of
/// that index, or "nccl" for the first `number` GPUs.
Json run_checkups(const std::string& subject, int number);

}  // namespace cleanfold
