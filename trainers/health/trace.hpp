#pragma once

#include <map>
#include <optional>

#include "trainers/pass/pass.hpp"

namespace cleanfold {

/// The operator that turned finite numbers into a NaN or an infinity.
struct Origin {
  std::string op;         // "aten::conv2d"; in the backward pass, the forward operator that it belongs to
  std::string where;      // as in Operation
  std::string node;       // in the backward pass only: "SqrtBackward0"
  bool nan = false;       // else an infinity
  std::size_t index = 0;  // into Trace::operations
  std::vector<int> rows;  // the samples that it touches, if that can be told
};

/// What an operator gave, small enough to keep for a whole pass.
struct TracedOperation {
  std::string op;
  std::string where;
  double largest = 0;
  at::Tensor sample;  // evenly spaced values, in fp64 on the CPU
};

/// Checks the output of every operator, forwards and backwards. It follows each non-finite value to the
/// loss or to a parameter's gradient, so one that the model masks on purpose is not blamed.
class Trace {
 public:
  /// Watches the next pass, over `microbatch`, that is run with `options`.
  void attach(PassOptions& options, const Microbatch& microbatch);

  std::vector<TracedOperation> operations;
  std::optional<Origin> forward;   // of the first non-finite output or loss
  std::optional<Origin> backward;  // of the first non-finite gradient

  const std::optional<Origin>& origin() const { return forward ? forward : backward; }

  /// Call it after a pass with what came out.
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

}  // namespace cleanfold
