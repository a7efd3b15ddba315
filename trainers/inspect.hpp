#pragma once

#include "records/inspection.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// Builds the model on the CPU, loads any weights, and test-runs a network that is not built in. Throws
/// InputError if the model cannot be trained. For `accepted_before`, see ModelRequest.
records::ModelFacts inspect_model(ModelSpec spec, const fs::path& weights, bool accepted_before);

}  // namespace cleanfold::trainers
