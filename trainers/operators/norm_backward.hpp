#pragma once

namespace cleanfold::trainers {

/// From now on, LibTorch's backward pass of BatchNorm and InstanceNorm gets the gradient in the memory format
/// of the input, in every model of this process.
///
/// This works around a bug: LibTorch 2.10 treats a channels-last gradient as contiguous if the batch size is
/// 1, and silently returns wrong values. InstanceNorm always uses a batch size of 1 internally.
void install_norm_backward_fix();

}  // namespace cleanfold::trainers
