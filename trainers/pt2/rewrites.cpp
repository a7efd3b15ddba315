#include "trainers/pt2/rewrites.hpp"

#include <ATen/ATen.h>
#include <ATen/core/function_schema.h>

#include <numeric>
#include <set>

#include "trainers/operators/operators.hpp"

namespace cleanfold::trainers::pt2 {
namespace {

// "add" for "aten::add" and "aten::add_".
std::string base_name(const Node& node) {
  const std::string name = node.op.substr(node.op.rfind(':') + 1);
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

void cast_to_first(Stack& stack) {
  const at::Tensor first = stack.front().toTensor();
  for (c10::IValue& operand : stack) {
    if (operand.isTensor() && operand.toTensor().is_floating_point() && first.is_floating_point() &&
        operand.toTensor().scalar_type() != first.scalar_type())
      operand = operand.toTensor().to(first.scalar_type());
  }
}

void clamp_filling(Stack& stack) {
  const at::ScalarType type = stack.front().toTensor().scalar_type();
  if ((type != at::kHalf && type != at::kBFloat16) || !stack.back().isDouble()) return;
  const double largest = type == at::kHalf ? static_cast<double>(std::numeric_limits<at::Half>::max())
                                           : static_cast<double>(std::numeric_limits<at::BFloat16>::max());
  if (const double value = stack.back().toDouble(); std::isfinite(value))
    stack.back() = std::clamp(value, -largest, largest);
}

// The value that all elements of a constant list have.
std::optional<std::int64_t> common_value(const Node& node, const char* name) {
  const c10::IValue* list = node.constant(name);
  if (list == nullptr || !list->isIntList() || list->toListRef().empty()) return std::nullopt;
  const std::vector<std::int64_t> values = list->toIntVector();
  return std::ranges::count(values, values.front()) == std::ssize(values) ? std::optional(values.front())
                                                                          : std::nullopt;
}

bool has_constant(const Node& node, const char* name, const c10::IValue& value) {
  const c10::IValue* found = node.constant(name);
  return found != nullptr && !found->isTensor() && *found == value;
}

at::Tensor optional_tensor(const c10::IValue& value) {
  return value.isNone() ? at::Tensor() : value.toTensor();
}

// The kernels read raw memory, and check none of this.
bool is_per_channel(const at::Tensor& values, const at::Tensor& like, std::int64_t channels) {
  return values.defined() && values.dim() == 1 && values.size(0) == channels && values.is_contiguous() &&
         values.scalar_type() == at::kFloat && values.device() == like.device();
}

bool is_image_batch(const at::Tensor& x) {
  return (x.dim() == 4 || x.dim() == 5) && x.numel() > 0;
}

// Computes a node from its arguments, or returns an undefined tensor if it does not suit them.
using OwnKernel = std::function<at::Tensor(const Stack&, const kernels::Engine&, Activation)>;

OwnKernel own_convolution(const Node& node) {
  const auto stride = common_value(node, "stride");
  const auto padding = common_value(node, "padding");
  const bool keeps_size = has_constant(node, "padding", "same") && stride == 1;
  if (stride < 1 || stride > 2 || common_value(node, "dilation") != 1 || !has_constant(node, "groups", 1))
    return nullptr;
  return [=, layer = ConvolutionOrLinear{.stride = {*stride}}, planned = std::vector<std::int64_t>()](
             const Stack& stack, const kernels::Engine& engine, Activation activation) mutable {
    const at::Tensor& x = stack[0].toTensor();
    const at::Tensor& weight = stack[1].toTensor();
    const at::Tensor bias = optional_tensor(stack[2]);
    if (!suits(engine, x) || !suits(engine, weight) || !is_image_batch(x) || weight.dim() != x.dim())
      return at::Tensor();
    if (planned.empty()) planned = weight.sizes().vec();
    const std::int64_t size = weight.size(2);
    if (size % 2 == 0 || std::ranges::count(weight.sizes().slice(2), size) != x.dim() - 2 ||
        (padding != size / 2 && !keeps_size) || !weight.sizes().equals(planned) ||
        (bias.defined() && !is_per_channel(bias, x, weight.size(0))))
      return at::Tensor();
    std::tie(layer.weight, layer.bias, layer.activation) = std::tie(weight, bias, activation);
    return layer(engine, x);
  };
}

// batch_norm and instance_norm take (input, weight, bias, mean, variance, training, momentum, epsilon).

at::Tensor own_batch_norm(const Stack& stack, const kernels::Engine& engine, Activation activation) {
  const at::Tensor& x = stack[0].toTensor();
  const auto fits = [&](const c10::IValue& values) {
    return is_per_channel(optional_tensor(values), x, x.size(1));
  };
  if (!is_image_batch(x) || x.numel() == x.size(1) ||
      !std::ranges::all_of(std::span(stack).subspan(1, 4), fits))
    return {};
  const BatchNorm layer{stack[1].toTensor(), stack[2].toTensor(), stack[3].toTensor(), stack[4].toTensor(),
                        /*batches=*/{},      activation,          stack[6].toDouble(), stack[7].toDouble()};
  return layer(engine, x, {}, stack[5].toBool());
}

at::Tensor own_instance_norm(const Stack& stack, const kernels::Engine& engine, Activation activation) {
  const at::Tensor& x = stack[0].toTensor();
  if (!is_image_batch(x) || !stack[3].isNone() || !stack[4].isNone() || !stack[5].toBool()) return {};
  const auto or_filled = [&](const c10::IValue& values, double value) {
    return values.isNone() ? at::full({x.size(1)}, value, x.options().dtype(at::kFloat)) : values.toTensor();
  };
  const InstanceNorm layer{or_filled(stack[1], 1), or_filled(stack[2], 0), activation, stack[7].toDouble()};
  const bool fits = x.scalar_type() != at::kDouble && is_per_channel(layer.weight, x, x.size(1)) &&
                    is_per_channel(layer.bias, x, x.size(1));
  return fits ? layer(engine, x) : at::Tensor();
}

OwnKernel own_max_pool(const Node& node, std::int64_t axes) {
  const auto size = common_value(node, "kernel_size");
  const auto padding = common_value(node, "padding");
  if (!((size == 2 && padding == 0) || (size == 3 && padding == 1)) || common_value(node, "stride") != 2 ||
      common_value(node, "dilation") != 1 || !has_constant(node, "ceil_mode", false))
    return nullptr;
  return [axes, layer = MaxPool{*size, *padding}](const Stack& stack, const kernels::Engine& engine,
                                                  Activation activation) mutable {
    const at::Tensor& x = stack[0].toTensor();
    if (x.dim() != axes + 2 || activation != Activation::none) return at::Tensor();
    return layer(engine, x);
  };
}

OwnKernel own_kernel_for(const Node& node) {
  if (node.op == "aten::conv2d" || node.op == "aten::conv3d") return own_convolution(node);
  if (node.op == "aten::batch_norm") return own_batch_norm;
  if (node.op == "aten::instance_norm") return own_instance_norm;
  if (node.op == "aten::max_pool2d") return own_max_pool(node, 2);
  return node.op == "aten::max_pool3d" ? own_max_pool(node, 3) : nullptr;
}

// Whether `next` is a ReLU, and the only reader of the node's result.
bool can_fuse(const Node& node, const Node& next) {
  return next.schema != nullptr && base_name(next) == "relu" && node.results.size() == 1 &&
         next.arguments.front().value == node.results.front() &&
         std::ranges::count(next.released, node.results.front()) == 1 &&
         next.without_gradients == node.without_gradients;
}

// Export drops the contiguous() before a view wherever it does nothing on contiguous input.
void view_or_copy(Stack& stack, Context&) {
  const at::Tensor& x = stack[0].toTensor();
  stack = {x.reshape(stack[1].isTensor() ? stack[1].toTensor().sizes().vec() : stack[1].toIntVector())};
}

}  // namespace

void allow_autocast(Graph& graph) {
  static const std::set<std::string> of_one_type = {"index_put",      "index_add",   "index_copy",
                                                    "scatter",        "scatter_add", "scatter_reduce",
                                                    "masked_scatter", "lerp"};
  for (Node& node : graph.nodes) {
    const std::string name = base_name(node);
    const auto adapt = of_one_type.contains(name) ? cast_to_first
                       : name == "masked_fill"    ? clamp_filling
                                                  : nullptr;
    if (adapt == nullptr || node.schema == nullptr) continue;
    node.kernel = [adapt, kernel = std::move(node.kernel)](Stack& stack, Context& context) {
      adapt(stack);
      kernel(stack, context);
    };
  }
}

bool depends_on_strides(const Graph& graph) {
  static const std::set<std::string> read_strides = {"as_strided", "sym_stride", "view_as_complex", "cond"};
  static const std::set<std::string> may_copy = {"view",    "view_as",   "reshape",    "reshape_as",
                                                 "flatten", "unflatten", "contiguous", "to"};
  // Values with one `origin` may share memory. Those with one `memory` do so in any layout.
  std::vector<int> origin(graph.values.size());
  std::iota(origin.begin(), origin.end(), 0);
  std::vector<int> memory = origin;
  std::multimap<int, int> aliases;
  const std::vector<int> last = graph.last_uses();
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    if (read_strides.contains(base_name(node))) return true;
    for (const int written : node.writes()) {
      const auto is_stale = [&](int other) { return memory[other] != memory[written] && last[other] > i; };
      const auto [first, end] = aliases.equal_range(origin[written]);
      if (is_stale(origin[written]) ||
          std::any_of(first, end, [&](auto& alias) { return is_stale(alias.second); }))
        return true;
    }
    const int base = node.arguments.empty() ? -1 : node.arguments.front().value;
    if (base < 0 || node.schema == nullptr || node.schema->arguments().front().alias_info() == nullptr)
      continue;
    for (const int result : node.results) {
      if (result < 0) continue;
      aliases.emplace(origin[result] = origin[base], result);
      if (!may_copy.contains(base_name(node))) memory[result] = memory[base];
    }
  }
  return false;
}

void use_own_kernels(Graph& graph) {
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = nodes.emplace_back(std::move(graph.nodes[i]));
    if (node.op == "aten::view_as" || (node.op == "aten::view" && node.schema->overload_name().empty()))
      node.kernel = view_or_copy;
    const OwnKernel own = own_kernel_for(node);
    if (!own) continue;
    const bool fuses = i + 1 < graph.nodes.size() && can_fuse(node, graph.nodes[i + 1]);
    if (fuses) {
      node.results = graph.nodes[++i].results;
      node.text += " relu";
    }
    node.kernel = [own, fuses, libtorch = std::move(node.kernel)](Stack& stack, Context& context) {
      at::Tensor result = own(stack, context.engine, fuses ? Activation::relu : Activation::none);
      if (result.defined()) {
        stack = {std::move(result)};
        return;
      }
      libtorch(stack, context);
      if (fuses) stack.front().toTensor().relu_();
    };
  }
  graph.nodes = std::move(nodes);
  graph.plan_releases();
}

}  // namespace cleanfold::trainers::pt2
