#include "trainers/pass/operator_watch.hpp"

#include <ATen/ATen.h>
#include <ATen/SequenceNumber.h>
#include <ATen/core/grad_mode.h>
#include <ATen/record_function.h>

#include <cmath>

namespace cleanfold::trainers {
namespace {

// LibTorch takes plain function pointers as callbacks, so they cannot capture their watch.
thread_local OperatorWatch* active_watch = nullptr;

std::vector<at::Tensor> tensors_in(const auto& values) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& value : values) {
    if (value.isTensor()) tensors.push_back(value.toTensor());
    if (value.isTensorList()) std::ranges::copy(value.toTensorVector(), std::back_inserter(tensors));
  }
  std::erase_if(tensors, [](const at::Tensor& t) {
    return !t.defined() || !t.is_floating_point() || t.layout() != at::kStrided || t.numel() == 0;
  });
  return tensors;
}

}  // namespace

struct OperatorWatch::Callbacks {
  static std::unique_ptr<at::ObserverContext> start(const at::RecordFunction& call) {
    OperatorWatch* watch = active_watch;
    if (watch == nullptr || watch->depth_++ > 0) return nullptr;
    watch->current_.op = call.name();
    watch->current_.inputs = tensors_in(call.inputs());
    watch->current_.first_node = at::sequence_number::peek();
    watch->locate();
    return nullptr;
  }

  static void end(const at::RecordFunction& call, at::ObserverContext*) {
    OperatorWatch* watch = active_watch;
    if (watch == nullptr || --watch->depth_ > 0) return;
    Operation& operation = watch->current_;
    operation.end_node = at::sequence_number::peek();
    operation.outputs = tensors_in(call.outputs());
    // Skips at::empty and its variants: uninitialised memory may hold anything, including NaN.
    if (!operation.outputs.empty() && operation.op.find("empty") == std::string::npos) {
      const at::DisableRecordFunctionGuard unwatched;
      const at::NoGradGuard no_grad;
      const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
      watch->visitor_(operation);
    }
    operation.inputs.clear();
    operation.outputs.clear();
  }
};

OperatorWatch::OperatorWatch(const Model& model, const Visitor& visitor) : model_(model), visitor_(visitor) {
  if (!visitor) return;
  for (const auto& [name, tensor] : model.parameters()) {
    layers_.emplace(tensor.const_data_ptr(), owner_of(name).empty() ? name : owner_of(name));
  }
  active_watch = this;
  handle_ = at::addThreadLocalCallback(at::RecordFunctionCallback(&Callbacks::start, &Callbacks::end)
                                           .needsInputs(true)
                                           .needsOutputs(true)
                                           .scopes({at::RecordScope::FUNCTION}));
}

OperatorWatch::~OperatorWatch() {
  if (active_watch != this) return;
  at::removeCallback(handle_);
  active_watch = nullptr;
}

void OperatorWatch::locate() {
  if (in_loss_) {
    current_.where = "loss";
    current_.last_layer.clear();
    return;
  }
  for (const at::Tensor& input : current_.inputs) {
    if (const auto layer = layers_.find(input.const_data_ptr()); layer != layers_.end()) {
      current_.where = current_.last_layer = layer->second;
      return;
    }
  }
  current_.where = model_.running_module();
  if (current_.where.empty())
    current_.where = current_.last_layer.empty() ? "input" : "after " + current_.last_layer;
}

std::tuple<at::Tensor, at::Tensor> extremes(const at::Tensor& values) {
  // In memory order, as a reduction over a channels-last tensor would first copy it.
  const at::Tensor plain = values.is_non_overlapping_and_dense()
                               ? values.detach().as_strided({values.numel()}, {1})
                               : values.detach();
  return plain.aminmax();
}

double largest_magnitude(const at::Tensor& values) {
  if (values.numel() == 0) return 0;
  const auto [lowest, highest] = extremes(values);
  return at::maximum(lowest.abs(), highest.abs()).item<double>();
}

}  // namespace cleanfold::trainers
