#include "trainers/tasks/classification.hpp"

#include <ATen/ATen.h>

namespace cleanfold {
namespace {

at::Tensor mean_over_positions(const at::Tensor& values) {
  return values.dim() > 2 ? values.flatten(2).mean(2) : values;
}

}  // namespace

std::vector<double> class_weights(const Settings& settings, const Samples& samples,
                                  std::span<const int> train_rows) {
  const WordOrNumbers& asked = settings.train.class_weights;
  if (asked.word.empty()) return asked.numbers;
  std::vector<double> weights(samples.classes.size(), 1);
  if (asked.word == "none") return weights;
  std::vector<double> counts(weights.size());
  for (const int row : train_rows) ++counts[samples.labels[row]];
  for (std::size_t c = 0; c < weights.size(); ++c) {
    if (counts[c] > 0)
      weights[c] = static_cast<double>(train_rows.size()) / (static_cast<double>(weights.size()) * counts[c]);
  }
  return weights;
}

Objective::Objective(std::vector<double> weights, double smoothing, c10::Device device)
    : weights_(std::move(weights)) {
  const at::Tensor weight = at::tensor(weights_, at::kDouble);
  const auto classes = static_cast<double>(weights_.size());
  coefficients_ = (weight.diag() * (smoothing - 1) - weight * (smoothing / classes)).to(device, at::kFloat);
}

at::Tensor Objective::loss(Model& model, const at::Tensor& logits, const at::Tensor& targets,
                           double weight) const {
  if (const auto own = model.own_loss(logits, targets)) return own->reshape({});
  // Not nll_loss, which has no deterministic CUDA kernel for logits with further axes.
  const at::Tensor coefficients = coefficients_.index_select(0, targets);
  // A class that the model rules out with minus infinity must add 0, not NaN.
  return (mean_over_positions(logits.log_softmax(1)).masked_fill(coefficients == 0, 0) * coefficients).sum() /
         weight;
}

at::Tensor Objective::score(Model& model, const at::Tensor& logits, const at::Tensor& targets) {
  const at::Tensor log_probabilities = logits.to(at::kDouble).log_softmax(1);
  const auto own = model.own_loss(logits, targets);
  const at::Tensor losses = own ? own->to(at::kDouble).reshape({1, 1}).expand({logits.size(0), 1})
                                : -mean_over_positions(log_probabilities).gather(1, targets.unsqueeze(1));
  return at::cat({mean_over_positions(log_probabilities.exp()), losses}, 1);
}

at::Tensor Objective::hits(const at::Tensor& logits, const at::Tensor& targets) {
  return mean_over_positions(logits.detach()).argmax(1).eq(targets).sum(logits.scalar_type());
}

}  // namespace cleanfold
