#include <ATen/ATen.h>

#include "trainers/objectives/objective.hpp"
#include "trainers/operators/cross_entropy.hpp"

namespace cleanfold::trainers {
namespace {

// Cross-entropy plus one minus the soft Dice of the foreground classes. Both are computed per patch, so the
// gradient does not depend on how a batch is split.
class DiceAndCrossEntropy final : public Objective {
 public:
  DiceAndCrossEntropy(const settings::Settings& settings, const ObjectiveSpec& spec, c10::Device device)
      : Objective(spec),
        weights_(on_device(spec.class_weights, device)),
        smoothing_(settings.train.label_smoothing) {}

  at::Tensor predictions(const at::Tensor& logits) const override {
    return mean_over_positions(logits.softmax(1));
  }
  at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets) const override {
    // Compares with the maximum logit, because argmax is slow over such a short axis.
    const at::Tensor flat = logits.flatten(2);
    const at::Tensor wanted = targets.flatten(1).unsqueeze(1);
    const at::Tensor right = flat.gather(1, wanted.clamp_min(0)) >= flat.amax(1, true);
    return ((right & (wanted >= 0)).sum(2) / (wanted >= 0).sum(2).clamp_min(1)).sum(logits.scalar_type());
  }
  double chance_loss() const override { return std::log(spec().class_weights.size()) + 1; }

 private:
  static at::Tensor losses(const at::Tensor& logits, const at::Tensor& targets, const at::Tensor& weights,
                           double smoothing) {
    const at::Tensor log_probabilities = logits.flatten(2).log_softmax(1);
    const at::Tensor wanted = targets.flatten(1).unsqueeze(1);
    const at::Tensor counted = wanted >= 0;
    const at::Tensor truth = wanted == at::arange(logits.size(1), targets.options()).unsqueeze(1);
    const at::Tensor sizes = truth.sum(2).to(logits.dtype());

    at::Tensor surprise = -at::where(truth, log_probabilities, 0).sum(2);
    if (smoothing > 0) {
      surprise = (1 - smoothing) * surprise - smoothing / static_cast<double>(logits.size(1)) *
                                                  at::where(counted, log_probabilities, 0).sum(2);
    }
    const at::Tensor total = (sizes * weights).sum(1);
    const at::Tensor cross_entropy = (surprise * weights).sum(1) / total.masked_fill(total == 0, 1);

    // The added 1 gives a Dice of 1 to a class that is neither present nor predicted.
    const at::Tensor probabilities = log_probabilities.exp();
    const at::Tensor dice = (2 * at::where(truth, probabilities, 0).sum(2) + 1) /
                            (at::where(counted, probabilities, 0).sum(2) + sizes + 1);
    return cross_entropy + 1 - dice.slice(1, 1).mean(1);
  }
  at::Tensor mean_loss(const at::Tensor& logits, const at::Tensor& targets, double weight) const override {
    return losses(logits, targets, weights_, smoothing_).sum() / weight;
  }
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    return losses(logits, targets, at::ones_like(weights_), 0);
  }

  at::Tensor weights_;
  double smoothing_;
};

ObjectiveSpec fit_position_weights(const TrainingTargets& targets) {
  return with_class_weights(targets, [&] {
    std::vector<double> counts(targets.samples.classes.size());
    for (const int row : targets.rows) {
      const std::vector<std::int64_t> positions = targets.masks->class_counts(row);
      for (std::size_t c = 0; c < counts.size(); ++c) counts[c] += static_cast<double>(positions[c]);
    }
    return balanced_weights(counts);
  });
}

}  // namespace

ObjectiveKind segmentation_objective() {
  return {fit_position_weights, construct<DiceAndCrossEntropy>, [](const at::Tensor& inputs, int outputs) {
            return at::full_like(inputs.select(1, 0), outputs - 1, at::kLong);
          }};
}

}  // namespace cleanfold::trainers
