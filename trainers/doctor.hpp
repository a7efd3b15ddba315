#pragma once

#include "base/json.hpp"

namespace cleanfold::trainers {

/// The worker's part of `cleanfold doctor`. Returns a list of Checkups. `subject` is "cpu", "cuda" for the
/// GPU with index `number`, or "nccl" for the first `number` GPUs.
Json run_checkups(const std::string& subject, int number);

}  // namespace cleanfold::trainers
