#include "trainers/operators/binding.hpp"

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/grad_mode.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/function.h>

#include <cstring>

namespace cleanfold::trainers {
namespace {

using torch::autograd::variable_list;

bool needs_gradient(const at::Tensor& operand) {
  return operand.defined() && operand.requires_grad();
}

// Only FlatParameters makes a gradient a view. A gradient that autograd allocated is not a view, and must be
// updated through autograd so that a replay can trace the update.
bool has_flat_gradient(const at::Tensor& operand) {
  return operand.is_leaf() && operand.grad().defined() && operand.grad().is_view();
}

// Not a torch::autograd::Function, whose bookkeeping takes longer than a small layer's arithmetic.
class Backward final : public torch::autograd::Node {
 public:
  using Function = std::function<void(const at::Tensor&, GradientBuffers&)>;

  Backward(torch::autograd::edge_list edges, const char* name, Operands operands, Function function)
      : Node(std::move(edges)), name_(name), operands_(std::move(operands)), function_(std::move(function)) {}

  std::string name() const override { return name_; }

  void release_variables() override {
    operands_ = {};
    function_ = nullptr;
  }

 protected:
  variable_list apply(variable_list&& gradients) override {
    GradientBuffers sinks(operands_);
    if (gradients.front().defined()) function_(dense(gradients.front()), sinks);
    return {std::make_move_iterator(sinks.returned.begin()), std::make_move_iterator(sinks.returned.end())};
  }

 private:
  const char* name_;
  Operands operands_;
  Function function_;
};

// LibTorch versions use different smart pointer types for a node.
template <typename Pointer = decltype(torch::autograd::Edge::function)>
Pointer adopt(std::unique_ptr<torch::autograd::Node> node) {
  return Pointer(std::move(node));
}

}  // namespace

bool is_watched() {
  return at::hasThreadLocalCallbacks();
}

at::Tensor record_as_operator(const char* name, const Operands& operands,
                              c10::function_ref<at::Tensor()> compute) {
  if (!is_watched()) return compute();
  at::RecordFunction call(at::RecordScope::FUNCTION);
  const std::vector<c10::IValue> inputs(operands.begin(), operands.end());
  if (call.isActive()) call.before(name, &inputs);
  at::Tensor output = compute();
  if (call.isActive()) call.setOutputs(std::vector<c10::IValue>{output});
  return output;
}

float* GradientBuffers::to_fill(std::size_t index) {
  const at::Tensor& like = operand(index);
  if (!needs_gradient(like)) return nullptr;
  return floats_of(returned.at(index) =
                       at::detail::empty_strided_cpu(like.sizes(), like.strides(), at::kFloat));
}

float* GradientBuffers::to_add_to(std::size_t index) {
  const at::Tensor& like = operand(index);
  if (!needs_gradient(like)) return nullptr;
  if (has_flat_gradient(like)) return floats_of(like.grad());
  return static_cast<float*>(std::memset(to_fill(index), 0, like.nbytes()));
}

at::Tensor GradientBuffers::accumulator(std::size_t index) {
  const at::Tensor& like = operand(index);
  if (!needs_gradient(like)) return {};
  return has_flat_gradient(like) ? like.grad() : returned.at(index) = at::zeros_like(like);
}

void attach_backward(const char* name, const at::Tensor& output, const Operands& operands,
                     std::function<void(const at::Tensor&, GradientBuffers&)> backward) {
  if (!at::GradMode::is_enabled() || std::ranges::none_of(operands, needs_gradient)) return;
  torch::autograd::edge_list edges(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!needs_gradient(operands[i])) continue;
    // A flat gradient needs no autograd edge, unless a hook (BucketedAllReduce) holds the parameter's
    // accumulator to learn when the gradient is complete.
    if (!has_flat_gradient(operands[i]) || torch::autograd::impl::try_get_grad_accumulator(operands[i]))
      edges[i] = torch::autograd::impl::gradient_edge(operands[i]);
  }
  auto node = adopt(std::make_unique<Backward>(std::move(edges), name, operands, std::move(backward)));
  const std::uint32_t slot = node->add_input_metadata(output);
  torch::autograd::impl::set_gradient_edge(output, {std::move(node), slot});
}

at::MemoryFormat dense_format(std::size_t axes) {
  return axes == 4   ? at::MemoryFormat::ChannelsLast
         : axes == 5 ? at::MemoryFormat::ChannelsLast3d
                     : at::MemoryFormat::Contiguous;
}

at::Tensor dense(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.contiguous(dense_format(tensor.dim())) : tensor;
}

at::Tensor empty_dense(c10::IntArrayRef shape) {
  return at::detail::empty_cpu(shape, at::kFloat, /*pin_memory=*/false, dense_format(shape.size()));
}

at::Tensor scalar(double value) {
  at::Tensor tensor = empty_dense({});
  *floats_of(tensor) = static_cast<float>(value);
  return tensor;
}

}  // namespace cleanfold::trainers
