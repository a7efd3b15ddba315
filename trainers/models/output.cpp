#include "trainers/models/output.hpp"

#include <ATen/ATen.h>
#include <ATen/core/jit_type.h>
#include <fmt/format.h>

#include "base/problems.hpp"

namespace cleanfold::trainers {

c10::IValue map_tensors(const c10::IValue& returned,
                        const std::function<at::Tensor(const at::Tensor&)>& change) {
  if (returned.isTensor()) return returned.toTensor().defined() ? change(returned.toTensor()) : returned;
  if (returned.isTuple()) {
    std::vector<c10::IValue> items;
    for (const c10::IValue& item : returned.toTupleRef().elements())
      items.push_back(map_tensors(item, change));
    return c10::ivalue::Tuple::createNamed(std::move(items), returned.toTupleRef().type());
  }
  if (returned.isList()) {
    c10::impl::GenericList items(returned.toList().elementType());
    for (const c10::IValue& item : returned.toListRef()) items.push_back(map_tensors(item, change));
    return items;
  }
  if (returned.isGenericDict()) {
    const c10::impl::GenericDict entries = returned.toGenericDict().copy();
    for (const auto& entry : entries) entry.setValue(map_tensors(entry.value(), change));
    return entries;
  }
  return returned;
}

at::Tensor first_tensor(const c10::IValue& returned) {
  at::Tensor first;
  map_tensors(returned, [&](const at::Tensor& tensor) {
    if (!first.defined()) first = tensor;
    return tensor;
  });
  if (first.defined()) return first;
  throw InputError(
      fmt::format("its forward() returns {}; expected a tensor, or a tuple, list or dict of them",
                  returned.type()->str()));
}

at::Tensor as_two_logits(const at::Tensor& logits) {
  const at::Tensor columns = logits.dim() == 1 ? logits.unsqueeze(1) : logits;
  return columns.dim() > 1 && columns.size(1) == 1 ? at::cat({at::zeros_like(columns), columns}, 1) : logits;
}

bool expects_logits(const std::set<std::string>& operators) {
  return !operators.contains("log") && std::ranges::any_of(operators, [](const std::string& name) {
    return name == "cross_entropy_loss" || name == "log_softmax" || name.starts_with("nll_loss");
  });
}

}  // namespace cleanfold::trainers
