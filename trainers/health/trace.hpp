#pragma once

#include <map>
#include <optional>

#include "trainers/pass/pass.hpp"

namespace cleanfold::trainers {

/// The operator that turned finite numbers into a NaN or an infinity.
struct Origin {
  std::string op;         // "aten::conv2d"; in the backward pass, the matching forward operator
  std::string where;      // as in Operation
  std::string node;       // in the backward pass only: "SqrtBackward0"
  bool nan = false;       // else an infinity
  std::size_t index = 0;  // into Trace::operations
  std::vector<int> rows;  // the affected samples, if they can be identified
};

/// A summary of an operator's output, small enough to keep for a whole pass.
struct TracedOperation {
  std::string op;
  std::string where;
  double largest = 0;
  at::Tensor sample;  // evenly spaced values, in fp64 on the CPU
};

/// Checks the output of every operator in the forward and backward passes. A non-finite value is reported
/// only if it reaches the loss or a parameter's gradient, so a value that the model masks on purpose is not.
class Trace {
 public:
  /// Adds hooks to `options` that trace the next pass, which must be over `microbatch`.
  void attach(PassOptions& options, const Microbatch& microbatch);

  std::vector<TracedOperation> operations;
  std::optional<Origin> forward;   // of the first non-finite output or loss
  std::optional<Origin> backward;  // of the first non-finite gradient

  const std::optional<Origin>& origin() const { return forward ? forward : backward; }

  /// Call after a forward pass, with its output or loss.
  void conclude(const at::Tensor& result);

 private:
  class NodeHook;
  void visit(const Operation& operation);
  void hook_graph(const at::Tensor& loss);
  std::vector<int> rows_touched(const at::Tensor& values) const;

  std::vector<int> rows_;
  std::map<std::uint64_t, std::size_t> operation_of_node_;
  std::map<const void*, Origin> tainted_;  // storages, then autograd nodes, that hold non-finite values
};

}  // namespace cleanfold::trainers
