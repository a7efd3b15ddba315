#include <ATen/ATen.h>

#include "trainers/objectives/classification.hpp"

namespace cleanfold::trainers {
namespace {

// Each cut between two neighbouring classes defines a binary question: is the sample's class above the cut?
// The loss is the mean binary cross-entropy over the cuts, so a more distant class costs more. The true
// probabilities minimise the loss, and for two classes it equals the cross-entropy.
class CumulativeCrossEntropy final : public SoftmaxObjective {
 public:
  CumulativeCrossEntropy(const settings::Settings& settings, const ObjectiveSpec& spec, c10::Device device)
      : SoftmaxObjective(spec) {
    const std::int64_t classes = std::ssize(spec.class_weights);
    const at::Tensor below = at::ones({classes - 1, classes}, at::kDouble).tril();
    const at::Tensor sides = at::cat({below, 1 - below});
    const at::Tensor truths = sides.t() / (classes - 1);
    const double smoothing = settings.train.label_smoothing;
    const at::Tensor smoothed = truths * (1 - smoothing) + truths.mean(0) * smoothing;
    outside_ = (sides == 0).to(device);
    plain_ = truths.to(device);
    coefficients_ = (smoothed * at::tensor(spec.class_weights, at::kDouble).unsqueeze(1)).to(device);
  }

  at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets) const override {
    return decide(predictions(logits)).eq(targets).sum(logits.scalar_type());
  }
  double chance_loss() const override { return std::log(2); }

 private:
  // The median class: the number of cuts with less than half of the probability below them.
  at::Tensor decide(const at::Tensor& probabilities) const override {
    const at::Tensor above = outside_.slice(0, 0, outside_.size(0) / 2);
    return (at::where(above, 0, probabilities.unsqueeze(-2)).sum(-1) < 0.5).sum(-1);
  }
  // Each side's probability is summed in log space, so that a confident mistake keeps its loss and gradient.
  at::Tensor losses(const at::Tensor& logits, const at::Tensor& targets,
                    const at::Tensor& coefficients) const {
    const at::Tensor positions = logits.log_softmax(1).reshape({logits.size(0), 1, logits.size(1), -1});
    const at::Tensor sides = at::where(outside_.unsqueeze(-1), -1e30, positions).logsumexp(2).mean(2);
    return -(sides * coefficients.index_select(0, targets).to(logits.dtype())).sum(1);
  }
  at::Tensor mean_loss(const at::Tensor& logits, const at::Tensor& targets, double weight) const override {
    return losses(logits, targets, coefficients_).sum() / weight;
  }
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    return losses(logits, targets, plain_);
  }

  // A "side" is the set of classes below or above one cut. All lower sides come first, then all upper sides.
  at::Tensor outside_;               // [sides, classes]: whether the class is not on that side
  at::Tensor plain_, coefficients_;  // [classes, sides]: the weight of a side's log-probability in the loss
};

}  // namespace

ObjectiveKind ordinal_objective() {
  return {SoftmaxObjective::fit, construct<CumulativeCrossEntropy>, SoftmaxObjective::example_targets};
}

}  // namespace cleanfold::trainers
