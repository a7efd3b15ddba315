#pragma once

#include <functional>

#include "checkpoints/safetensors.hpp"

namespace cleanfold {

/// Tensors that are made in pieces. A piece depends on its number alone.
struct PiecedWork {
  std::size_t pieces = 0;
  std::function<TensorFile(std::size_t)> make;
  std::function<TensorFile(const std::vector<TensorFile>&)> join;
  /// Called between pieces and while waiting. It may throw to stop.
  std::function<void()> pause;
};

/// The result, made by this process alone.
TensorFile work_alone(const PiecedWork& work);

/// The result, from `file` if it is there and whole. Otherwise all who ask for it share the pieces out, and
/// leave the file. Nobody depends on another: a piece that does not come is made again, and a folder that
/// cannot be written only ends the sharing.
TensorFile work_together(const PiecedWork& work, const fs::path& file);

}  // namespace cleanfold
