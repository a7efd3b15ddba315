#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>

#include "base/files.hpp"
#include "base/json.hpp"

struct zip;

// Reads and runs the files of torch.export. Nothing is unpickled, and a fault in a file is an InputError with
// the reason alone.
namespace cleanfold::trainers::pt2 {

/// Sorted keys, as a graph has objects with thousands of them.
using Document = nlohmann::json;

[[noreturn]] void damaged(std::string_view reason);
/// The elements of a list. Throws if `value` is none.
const Document::array_t& items_of(const Document& value);
/// From the numbers of torch.export's schema.
at::ScalarType scalar_type_of(const Document& number);

/// The zip that holds graphs and tensors. Names are relative to its one root folder.
class Archive {
 public:
  explicit Archive(const fs::path& file);

  bool has(const std::string& name) const;
  Document document(const std::string& name) const;

  /// The tensor that `entry` of a config in `folder` describes, contiguous. Entries for the same values give
  /// the same tensor. Throws unless it has the shape and the type of `expected`, which is from a graph.
  at::Tensor tensor(const std::string& folder, const Document& entry, const Document& expected);

 private:
  std::string read(const std::string& name, std::size_t most_bytes) const;

  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::size_t file_bytes_;
  std::string root_;
  double tensor_bytes_ = 0;
  std::pair<std::string, std::string> last_storage_;  // name and bytes; many tensors may lie in one storage
  std::map<std::string, at::Tensor> tensors_;
};

}  // namespace cleanfold::trainers::pt2
