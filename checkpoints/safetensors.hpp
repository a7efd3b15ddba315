#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/hash.hpp"

namespace cleanfold::checkpoints {

using TensorMap = std::map<std::string, at::Tensor>;

/// The content of a safetensors file.
struct TensorFile {
  TensorMap tensors;
  std::map<std::string, std::string> metadata;
};

/// The tensors are copies, on the CPU. Throws InputError, with the byte offset, for a damaged file.
TensorFile read_safetensors(const fs::path& file);
/// Like read_safetensors(), without copies: the tensors point into the memory-mapped file and are read-only.
/// Destroying a tensor releases its pages.
TensorFile map_safetensors(const fs::path& file);

/// Serialises tensors as safetensors. Equal values give equal bytes, whatever the device and strides. The
/// tensors are not copied, so hash() and write() see their current values.
class EncodedTensors {
 public:
  explicit EncodedTensors(const TensorFile& content);

  std::string hash() const;
  /// Writes atomically, through a temporary file in `staging`. A `hasher` is given the same bytes.
  void write(const fs::path& file, const fs::path& staging = {}, Durability durability = Durability::synced,
             Hasher* hasher = nullptr) const;

 private:
  void each_block(const std::function<void(std::string_view)>& visit) const;

  std::string header_;
  std::vector<at::Tensor> tensors_;
};

}  // namespace cleanfold::checkpoints
