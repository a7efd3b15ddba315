#pragma once

#include <functional>

#include "checkpoints/safetensors.hpp"

namespace cleanfold::trainers {

/// A computation of tensors that is split into pieces. A piece's result depends only on its index.
struct ShardedWork {
  std::size_t pieces = 0;
  std::function<checkpoints::TensorFile(std::size_t)> make;
  std::function<checkpoints::TensorFile(const std::vector<checkpoints::TensorFile>&)> join;
  /// Called between pieces and while waiting. It may throw to stop.
  std::function<void()> pause;
};

/// Computes the result in this process alone.
checkpoints::TensorFile work_alone(const ShardedWork& work);

/// Reads the result from `file` if that is intact. Otherwise all processes that need the result divide the
/// pieces among them, and write `file`. No process depends on another: a piece that does not arrive in time
/// is recomputed, and an unwritable folder only disables the sharing.
checkpoints::TensorFile compute_shared(const ShardedWork& work, const fs::path& file);

}  // namespace cleanfold::trainers
