#include <ATen/ATen.h>

#include "trainers/objectives/log_odds.hpp"
#include "trainers/objectives/per_output.hpp"

namespace cleanfold::trainers {
namespace {

// Binary cross-entropy for each label. A label's weight applies to its positive samples (PyTorch's
// pos_weight).
class BinaryCrossEntropy final : public PerOutput {
 public:
  BinaryCrossEntropy(const settings::Settings& settings, const ObjectiveSpec& spec, c10::Device device)
      : PerOutput(spec, settings),
        weights_(on_device(spec.class_weights, device)),
        smoothing_(settings.train.label_smoothing),
        focal_gamma_(settings.train.focal_gamma) {}

  at::Tensor predictions(const at::Tensor& logits) const override { return logits.sigmoid(); }
  at::Tensor log_odds(const at::Tensor& logits) const override {
    return bounded(logits.detach().to(at::kDouble));
  }
  at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets) const override {
    const auto right = [&](const at::Tensor& truth) {
      return (logits > 0).eq(truth > 0.5).to(logits.scalar_type());
    };
    return mean_over_known(targets, right).sum();
  }
  double chance_loss() const override { return std::log(2); }

 private:
  static at::Tensor losses(const at::Tensor& logits, const at::Tensor& targets,
                           const std::optional<at::Tensor>& weights) {
    return at::binary_cross_entropy_with_logits(logits, targets, {}, weights, at::Reduction::None);
  }
  at::Tensor mean_loss(const at::Tensor& logits, const at::Tensor& targets, double weight) const override {
    const auto smoothed = [&](const at::Tensor& truth) {
      const at::Tensor present = truth.to(logits.dtype()) * (1 - smoothing_) + smoothing_ / 2;
      const at::Tensor weights = weights_.to(logits.dtype());
      if (focal_gamma_ == 0) return losses(logits, present, weights);
      return (present - 1) * focal(at::log_sigmoid(-logits), focal_gamma_) -
             weights * present * focal(at::log_sigmoid(logits), focal_gamma_);
    };
    return mean_over_outputs(targets, smoothed).sum() / weight;
  }
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    return mean_over_known(targets,
                           [&](const at::Tensor& truth) { return losses(logits, truth, std::nullopt); });
  }

  at::Tensor weights_;
  double smoothing_, focal_gamma_;
};

// For each label: negative samples / positive samples.
std::vector<double> balanced_label_weights(const tasks::Samples& samples, std::span<const int> rows) {
  std::vector<double> weights;
  for (std::size_t label = 0; label < samples.classes.size(); ++label) {
    const std::vector<double> values = samples.known_targets(rows, label);
    const auto present = static_cast<double>(std::ranges::count(values, 1));
    const double absent = static_cast<double>(values.size()) - present;
    weights.push_back(present > 0 && absent > 0 ? absent / present : 1);
  }
  return weights;
}

ObjectiveSpec fit_label_weights(const TrainingTargets& targets) {
  return with_class_weights(targets, [&] { return balanced_label_weights(targets.samples, targets.rows); });
}

}  // namespace

ObjectiveKind multilabel_objective() {
  return {fit_label_weights, construct<BinaryCrossEntropy>,
          [](const at::Tensor& inputs, int outputs) { return at::zeros({inputs.size(0), outputs}); }};
}

}  // namespace cleanfold::trainers
