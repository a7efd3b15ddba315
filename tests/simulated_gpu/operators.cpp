// The simulated device's operators: memory and copies by hand, and all others by the CPU's kernels.

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <cstring>

#include "tests/simulated_gpu/device.hpp"

namespace cleanfold::simulated {
namespace {

using torch::jit::Stack;

constexpr c10::DispatchKeySet cuda_keys(c10::DispatchKey::CUDA);
constexpr c10::DispatchKeySet cpu_keys(c10::DispatchKey::CPU);

at::Tensor empty(c10::IntArrayRef shape, std::optional<at::ScalarType> type, std::optional<at::Layout>,
                 std::optional<at::Device> where, std::optional<bool>,
                 std::optional<at::MemoryFormat> format) {
  const c10::OptionalDeviceGuard guard(where);
  return at::detail::empty_generic(shape, device_allocator(), cuda_keys, c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(c10::IntArrayRef shape, c10::IntArrayRef strides, std::optional<at::ScalarType> type,
                         std::optional<at::Layout>, std::optional<at::Device> where, std::optional<bool>) {
  const c10::OptionalDeviceGuard guard(where);
  return at::detail::empty_strided_generic(shape, strides, device_allocator(), cuda_keys,
                                           c10::dtype_or_default(type));
}

// Values are kept only where the memory is.
const at::Tensor& resize_tensor(const at::Tensor& self, c10::IntArrayRef shape,
                                std::optional<at::MemoryFormat> format) {
  c10::TensorImpl& impl = *self.unsafeGetTensorImpl();
  if (self.sizes() != shape) impl.set_sizes_contiguous(shape);
  if (format) impl.empty_tensor_restride(*format);
  const std::size_t needed =
      at::detail::computeStorageNbytes(self.sizes(), self.strides(), self.itemsize(), self.storage_offset());
  if (needed > self.storage().nbytes()) {
    const c10::DeviceGuard guard(self.device());
    self.storage().set_data_ptr_noswap(device_allocator()->allocate(needed));
    self.storage().set_nbytes(needed);
  }
  return self;  // NOLINT(bugprone-return-const-ref-from-parameter): the operator's signature
}

bool has_same_bytes(const at::Tensor& a, const at::Tensor& b) {
  return a.nbytes() == 0 ||
         std::memcmp(a.contiguous().const_data_ptr(), b.contiguous().const_data_ptr(), a.nbytes()) == 0;
}

// Only a copy with pinned memory lets the host go on, and the host must then leave that memory alone.
at::Tensor& copy(at::Tensor& self, const at::Tensor& source, bool non_blocking) {
  const at::Tensor to = on_host(self).detach();
  const at::Tensor from = on_host(source).detach();
  if (self.is_cuda() && source.is_cuda()) {
    launch([=] { to.copy_(from); });
    return self;
  }
  Counts& counts = device().counts;
  (self.is_cuda() ? counts.bytes_up : counts.bytes_down) += static_cast<std::int64_t>(source.nbytes());
  if (!non_blocking || !is_pinned((self.is_cuda() ? source : self).const_data_ptr())) {
    ++counts.launches;
    hidden_wait();
    to.copy_(from);
  } else if (self.is_cuda()) {
    launch([=] { to.copy_(from); });
    after_waiting([from, sent = from.clone()] {
      TORCH_CHECK(has_same_bytes(from, sent), "the host has changed pinned memory while it was being copied");
    });
  } else {
    TORCH_CHECK(device().capture == nullptr, "a copy to the host in a graph is not simulated");
    ++counts.launches;
    to.copy_(at::full({}, NAN));
    after_waiting([to, values = from.clone()] { to.copy_(values); });
  }
  return self;
}

c10::IValue map_tensors(const c10::IValue& value, const std::function<at::Tensor(const at::Tensor&)>& map) {
  if (value.isTensor()) return value.toTensor().defined() ? map(value.toTensor()) : value;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) list.push_back(map_tensors(item, map));
  return list;
}

std::vector<at::Tensor> tensors_in(const Stack& values) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& value : values)
    map_tensors(value, [&](const at::Tensor& t) { return tensors.emplace_back(t); });
  return tensors;
}

// A number may come from the CPU, and so may indices.
c10::Device common_device(const std::string& name, const Stack& arguments) {
  std::optional<c10::Device> common;
  for (const at::Tensor& tensor : tensors_in(arguments)) {
    if (tensor.is_cpu() && (tensor.dim() == 0 || name == "aten::index" || name == "aten::_index_put_impl_"))
      continue;
    TORCH_CHECK(tensor.device() == common.value_or(tensor.device()),
                "Expected all tensors to be on the same device, but found at least two devices, ", *common,
                " and ", tensor.device(), "! (", name, ")");
    common = tensor.device();
  }
  return common.value_or(c10::kCUDA);
}

bool makes_the_host_wait(const c10::OperatorHandle& op, const Stack& arguments) {
  if (op.schema().name() == "aten::index") {
    const auto tensors = tensors_in({arguments[1]});
    return std::ranges::any_of(tensors, [](const at::Tensor& t) { return t.scalar_type() == at::kBool; });
  }
  return op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape);
}

void swap_generators() {
  at::Generator host = at::detail::getDefaultCPUGenerator();
  const at::Tensor state = host.get_state();
  host.set_state(device().generator.get_state());
  device().generator.set_state(state);
}

// Convolutions add up in fp32, as on a GPU. The CPU's in 16 bits are slow, too.
Stack run_on_cpu(const c10::OperatorHandle& op, Stack stack) {
  const bool convolves = op.schema().name().starts_with("aten::convolution");
  const at::ScalarType type = convolves ? stack.front().toTensor().scalar_type() : at::kFloat;
  const auto convert_all = [&](const auto& convert) {
    for (c10::IValue& value : stack) value = map_tensors(value, convert);
  };
  if (convolves && at::elementSize(type) == 2)
    convert_all([](const at::Tensor& t) { return t.to(at::kFloat); });
  const bool draws = op.hasTag(at::Tag::nondeterministic_seeded);
  if (draws) swap_generators();
  op.redispatchBoxed(cpu_keys, &stack);
  if (draws) swap_generators();
  const bool is_faulty = device().fault == "convolution";
  if (convolves) convert_all([&](const at::Tensor& t) { return (is_faulty ? t.abs() : t).to(type); });
  return stack;
}

void fall_back(const c10::OperatorHandle& op, Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const c10::AliasInfo* aliasing = schema.returns().empty() ? nullptr : schema.returns().front().alias_info();
  if ((aliasing != nullptr && !aliasing->isWrite()) || schema.name() == "aten::set_")
    return op.redispatchBoxed(cpu_keys, stack);  // a view reads no memory

  const Stack arguments = torch::jit::pop(*stack, schema.arguments().size());
  const c10::Device where = common_device(schema.name(), arguments);
  if (makes_the_host_wait(op, arguments)) hidden_wait();
  Stack aliases;
  for (const c10::IValue& argument : arguments)
    aliases.push_back(argument.isDevice() ? c10::Device(c10::kCPU) : map_tensors(argument, &on_host));
  const std::vector<at::Tensor> originals = tensors_in(arguments);
  const std::vector<at::Tensor> their_aliases = tensors_in(aliases);

  std::vector<at::Tensor> targets;  // for each result, the device's memory that it is copied to, if any
  const auto to_device = [&](const at::Tensor& result) {
    const auto alias =
        std::ranges::find_if(their_aliases, [&](const at::Tensor& t) { return t.is_same(result); });
    at::Tensor tensor = alias == their_aliases.end() ? at::empty_like(result, result.options().device(where))
                                                     : originals[alias - their_aliases.begin()];
    const bool is_there = alias != their_aliases.end() && tensor.sizes() == result.sizes();
    if (!is_there) resize_tensor(tensor, result.sizes(), std::nullopt);
    targets.push_back(is_there ? at::Tensor() : on_host(tensor).copy_(result));
    return tensor;
  };
  for (const c10::IValue& result : run_on_cpu(op, aliases)) stack->push_back(map_tensors(result, to_device));
  launched([op, aliases, targets] {
    const std::vector<at::Tensor> results = tensors_in(run_on_cpu(op, aliases));
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i].defined()) targets[i].copy_(results[i]);
    }
  });
}

// The CPU has no kernel for it. The third result is for a backward pass that autograd replaces here.
std::tuple<at::Tensor, at::Tensor, at::Tensor> lstm_cell(const at::Tensor& of_input,
                                                         const at::Tensor& of_hidden, const at::Tensor& cell,
                                                         const std::optional<at::Tensor>& input_bias,
                                                         const std::optional<at::Tensor>& hidden_bias) {
  const at::Tensor sum = of_input + of_hidden;
  const auto gates = (input_bias && hidden_bias ? sum + *input_bias + *hidden_bias : sum).chunk(4, 1);
  const at::Tensor next = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * next.tanh(), next, {}};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, AutogradCUDA, library) {  // NOLINT
  library.impl("_thnn_fused_lstm_cell", &lstm_cell);
}

TORCH_LIBRARY_IMPL(_, CUDA, library) {  // NOLINT
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>());
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {  // NOLINT
  library.impl("empty.memory_format", &empty);
  library.impl("empty_strided", &empty_strided);
  library.impl("resize_", &resize_tensor);
  library.impl("copy_", &copy);
  for (const char* name : {"convolution", "convolution_backward"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&fall_back>());
}

}  // namespace cleanfold::simulated
