#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <set>

namespace cleanfold::trainers {

/// The result of a forward pass.
struct Output {
  at::Tensor logits;     // the scored tensor: [batch, classes, ...], or a regression's values
  c10::IValue returned;  // the network's whole return value, for its own loss
  at::Tensor attention;  // with bags: each sample's weight in its bag
};

/// `returned` with `change` applied to each tensor in it, however its tuples, lists and dicts are nested.
c10::IValue map_tensors(const c10::IValue& returned,
                        const std::function<at::Tensor(const at::Tensor&)>& change);

/// Throws InputError if `returned` holds no tensor.
at::Tensor first_tensor(const c10::IValue& returned);

/// Expands a single binary logit z, of shape [batch] or [batch, 1, ...], to (0, z), whose softmax gives
/// sigmoid(z). Returns any other shape unchanged.
at::Tensor as_two_logits(const at::Tensor& logits);

/// Whether a loss that calls these operators ("log_softmax") takes logits or log-probabilities.
bool expects_logits(const std::set<std::string>& operators);

}  // namespace cleanfold::trainers
