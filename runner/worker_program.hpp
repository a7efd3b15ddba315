#pragma once

#include "base/json.hpp"
#include "base/process.hpp"

namespace cleanfold {

/// Starts cleanfold-worker: $CLEANFOLD_WORKER, else the one beside this program.
Command worker_command(const std::vector<std::string>& arguments);

/// Has a worker build these models on the CPU. The answer has "versions", "gpus" and "models".
Json inspect_with_worker(const Json& models);

/// The GPUs that a worker started from here sees. Starts none on a machine without NVIDIA's driver.
Json visible_gpus();

}  // namespace cleanfold
