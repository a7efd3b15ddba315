#pragma once

#include "records/inspection.hpp"

namespace cleanfold::trainers {

/// Builds the model on the CPU, loads any weights, and test-runs a network that is not built in. Throws
/// InputError if the model cannot be trained.
records::ModelFacts inspect_model(const records::ModelRequest& request);

}  // namespace cleanfold::trainers
