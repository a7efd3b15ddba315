#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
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
/// The same without copies: the tensors lie in the mapped file and must not be written to. Each gives its
/// memory back when it is dropped.
TensorFile map_safetensors(const fs::path& file);

/// The bytes of a safetensors file. Equal values give equal bytes, whatever their device and strides. It
/// holds no copies, so the values are those that the tensors have when it is used.
class EncodedTensors {
 public:
  explicit EncodedTensors(const TensorFile& content);

  std::string hash() const;
  /// Atomically, by way of `staging`. Returns hash().
  std::string write(const fs::path& file, const fs::path& staging = {},
                    Durability durability = Durability::synced) const;

 private:
  void each_block(const std::function<void(std::string_view)>& visit) const;

  std::string header_;
  std::vector<at::Tensor> tensors_;
};

}  // namespace cleanfold
