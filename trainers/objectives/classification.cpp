#include "trainers/objectives/classification.hpp"

#include <ATen/ATen.h>

#include "trainers/objectives/log_odds.hpp"
#include "trainers/operators/cross_entropy.hpp"
#include "trainers/operators/engine.hpp"

namespace cleanfold::trainers {
namespace {

// The log-odds of each class against all others. For the top class, the sum of the others may be too small to
// get by subtraction, so logsumexp is used.
at::Tensor against_the_rest(const at::Tensor& logits) {
  const at::Tensor shifted = logits - logits.amax(1, /*keepdim=*/true);
  const at::Tensor top = shifted == 0;
  const at::Tensor is_sole_top = top & (top.sum(1, /*keepdim=*/true) == 1);
  const at::Tensor odds = shifted.exp();
  return shifted - at::where(is_sole_top, shifted.masked_fill(top, -HUGE_VAL).logsumexp(1, /*keepdim=*/true),
                             (odds.sum(1, /*keepdim=*/true) - odds).log());
}

// With class weights and label smoothing as PyTorch defines them.
class CrossEntropy final : public SoftmaxObjective {
 public:
  CrossEntropy(const settings::Settings& settings, const ObjectiveSpec& spec, c10::Device device)
      : SoftmaxObjective(spec), engine_(engine_for(settings)), focal_gamma_(settings.train.focal_gamma) {
    const at::Tensor weight = at::tensor(spec.class_weights, at::kDouble);
    const auto classes = static_cast<double>(spec.class_weights.size());
    const double smoothing = settings.train.label_smoothing;
    coefficients_ = (weight.diag() * (smoothing - 1) - weight * (smoothing / classes)).to(device, at::kFloat);
  }

  at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets) const override {
    return count_hits(engine_, logits, targets);
  }
  double chance_loss() const override { return std::log(spec().class_weights.size()); }

 private:
  at::Tensor decide(const at::Tensor& probabilities) const override { return probabilities.argmax(-1); }
  at::Tensor mean_loss(const at::Tensor& logits, const at::Tensor& targets, double weight) const override {
    if (focal_gamma_ == 0) return cross_entropy(engine_, logits, targets, coefficients_, weight);
    const at::Tensor terms = mean_over_positions(focal(logits.log_softmax(1), focal_gamma_));
    return (terms * coefficients_.index_select(0, targets).to(logits.dtype())).sum() / weight;
  }
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    return -mean_over_positions(logits.log_softmax(1)).gather(1, targets.unsqueeze(1)).squeeze(1);
  }

  kernels::Engine engine_;
  double focal_gamma_;
  at::Tensor coefficients_;  // row c: the weight of each log-probability in the loss for true class c
};

}  // namespace

ObjectiveSpec SoftmaxObjective::fit(const TrainingTargets& targets) {
  return with_class_weights(targets, [&] {
    std::vector<double> counts(targets.samples.classes.size());
    for (const int row : targets.rows) ++counts[targets.samples.labels[row]];
    return balanced_weights(counts);
  });
}

at::Tensor SoftmaxObjective::example_targets(const at::Tensor& inputs, int outputs) {
  return at::full({inputs.size(0)}, outputs - 1, at::kLong);
}

at::Tensor SoftmaxObjective::predictions(const at::Tensor& logits) const {
  return mean_over_positions(logits.log_softmax(1).exp());
}

at::Tensor SoftmaxObjective::log_odds(const at::Tensor& logits) const {
  const at::Tensor each = bounded(against_the_rest(logits.detach().to(at::kDouble)));
  return each.dim() > 2 ? mean_log_odds(each.flatten(2), 2) : each;
}

at::Tensor SoftmaxObjective::disagreement(const at::Tensor& predictions) const {
  return decide(predictions).ne(decide(predictions.mean(0))).to(at::kDouble).mean(0);
}

ObjectiveKind classification_objective() {
  return {SoftmaxObjective::fit, construct<CrossEntropy>, SoftmaxObjective::example_targets};
}

}  // namespace cleanfold::trainers
