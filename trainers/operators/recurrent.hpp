#pragma once

namespace cleanfold {

/// From now on, an RNN, GRU or LSTM that trains on a GPU with dropout runs layer by layer, with LibTorch's
/// dropout in between, in every model of this process.
///
/// cuDNN's own dropout has a state that it builds anew after each seeding, which means in every step. The
/// host has to wait for that, and no CUDA graph can hold it.
void separate_recurrent_dropout();

}  // namespace cleanfold
