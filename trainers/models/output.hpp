#pragma once

#include <ATen/core/ivalue.h>

#include <functional>

namespace cleanfold {

/// What a pass through a network gives.
struct Output {
  at::Tensor logits;     // what is scored: [batch, classes, ...], or a regression's values
  c10::IValue returned;  // all of it in the network's own form, for its own loss
};

/// `returned` with `change` applied to each tensor in it, however its tuples, lists and dicts are nested.
c10::IValue map_tensors(const c10::IValue& returned,
                        const std::function<at::Tensor(const at::Tensor&)>& change);

/// Throws InputError if there is none.
at::Tensor first_tensor(const c10::IValue& returned);

/// The one logit z of a pair of classes, as [batch] or [batch, 1, ...], becomes (0, z), whose softmax is z's
/// sigmoid. Any other shape stays.
at::Tensor as_two_logits(const at::Tensor& logits);

}  // namespace cleanfold
