#pragma once

namespace cleanfold::trainers {

/// From now on, an RNN, GRU or LSTM that trains on a GPU with dropout runs layer by layer, with LibTorch's
/// dropout in between, in every model of this process.
///
/// cuDNN rebuilds its own dropout state after each seeding, which means in every step. That synchronises with
/// the host, and a CUDA graph cannot capture it.
void separate_recurrent_dropout();

}  // namespace cleanfold::trainers
