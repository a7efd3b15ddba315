#pragma once

#include <functional>
#include <unordered_map>

#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// One operator that the model or its loss called.
struct Operation {
  std::string op;  // "aten::conv2d"
  /// The operator's location. The first that applies of: "loss", the layer whose weights it uses, the
  /// submodule that it runs in, "after LAYER", "input".
  std::string where;
  std::string last_layer;  // the latest layer with weights, including this operator; empty in the loss
  std::vector<at::Tensor> inputs;
  std::vector<at::Tensor> outputs;  // floating-point outputs only
  std::uint64_t first_node = 0;     // the operator's autograd nodes have sequence numbers in [first, end)
  std::uint64_t end_node = 0;
};

/// Scope guard that passes each operator of this thread to a visitor, without changing any result. Operators
/// that other operators call are skipped. With an empty visitor it does nothing.
class OperatorWatch {
 public:
  using Visitor = std::function<void(const Operation&)>;

  OperatorWatch(const Model& model, const Visitor& visitor);
  OperatorWatch(const OperatorWatch&) = delete;
  OperatorWatch& operator=(const OperatorWatch&) = delete;
  ~OperatorWatch();

  void enter_loss() { in_loss_ = true; }

 private:
  struct Callbacks;
  void locate();

  const Model& model_;
  const Visitor& visitor_;
  std::unordered_map<const void*, std::string> layers_;  // layer names, by the address of their weights
  std::uint64_t handle_ = 0;
  int depth_ = 0;
  bool in_loss_ = false;
  Operation current_;
};

/// The lowest and the highest value of a tensor that is not empty, as scalars on its device.
std::tuple<at::Tensor, at::Tensor> extremes(const at::Tensor& values);

/// The largest magnitude; NaN if there is a NaN, and 0 for an empty tensor.
double largest_magnitude(const at::Tensor& values);

}  // namespace cleanfold::trainers
