#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace cleanfold {

using TensorMap = std::map<std::string, at::Tensor>;

/// The content of a safetensors file.
struct TensorFile {
  TensorMap tensors;
  std::map<std::string, std::string> metadata;
};

/// The tensors are copies, on the CPU. Throws InputError, with the byte offset, for a damaged file.
TensorFile read_safetensors(const fs::path& file);

/// The bytes of a safetensors file. Equal values give equal bytes, whatever their device and strides.
class EncodedTensors {
 public:
  explicit EncodedTensors(const TensorFile& content);

  std::string hash() const;
  /// Atomically, by way of `staging`.
  void write(const fs::path& file, const fs::path& staging = {}) const;

 private:
  std::string header_;
  std::vector<at::Tensor> tensors_;
};

}  // namespace cleanfold
