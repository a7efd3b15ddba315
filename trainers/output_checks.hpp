#pragma once

#include "trainers/pass/pass.hpp"

namespace cleanfold {

/// Runs a model.file once. Throws InputError, with the reason alone, if what it returns cannot be trained or
/// would be scored wrongly. In training mode it adds notes on how that is read.
void check_output(Model& model, const ModelSpec& spec, const Microbatch& microbatch, bool training);

}  // namespace cleanfold
