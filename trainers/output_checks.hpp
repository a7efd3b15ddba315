#pragma once

#include "trainers/pass/pass.hpp"

namespace cleanfold::trainers {

/// Runs a model.file once. Throws InputError if its output cannot be trained or would be scored wrongly; the
/// caller adds the file name to the message. In training mode, adds notes on how the output is interpreted.
/// Returns the bytes that the pass keeps for its backward pass.
double check_output(Model& model, const ModelSpec& spec, const Microbatch& microbatch, bool training);

}  // namespace cleanfold::trainers
