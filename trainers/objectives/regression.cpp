#include <ATen/ATen.h>

#include "trainers/objectives/per_output.hpp"

namespace cleanfold::trainers {
namespace {

// The mean squared error: of standardised targets in training, and in the targets' units when scored.
class SquaredError final : public PerOutput {
 public:
  SquaredError(const settings::Settings& settings, const ObjectiveSpec& spec, c10::Device device)
      : PerOutput(spec, settings),
        mean_(on_device(spec.mean, device, at::kDouble)),
        std_(on_device(spec.std, device, at::kDouble)) {}

  at::Tensor predictions(const at::Tensor& outputs) const override { return outputs * std_ + mean_; }
  at::Tensor hits(const at::Tensor& outputs, const at::Tensor&) const override {
    return outputs.new_zeros({});
  }
  double chance_loss() const override { return 1; }

 private:
  at::Tensor mean_loss(const at::Tensor& outputs, const at::Tensor& targets, double weight) const override {
    const auto squares = [&](const at::Tensor& truth) {
      return (outputs - truth.to(outputs.dtype())).square();
    };
    return mean_over_outputs((targets - mean_) / std_, squares).sum() / weight;
  }
  at::Tensor plain_losses(const at::Tensor& outputs, const at::Tensor& targets) const override {
    return mean_over_known(targets,
                           [&](const at::Tensor& truth) { return (predictions(outputs) - truth).square(); });
  }

  at::Tensor mean_, std_;
};

void standardize_targets(const tasks::Samples& samples, std::span<const int> rows, ObjectiveSpec& spec) {
  for (std::size_t c = 0; c < samples.classes.size(); ++c) {
    const std::vector<double> values = samples.known_targets(rows, c);
    if (values.empty()) continue;
    double sum = 0;
    double squares = 0;
    for (const double value : values) sum += value;
    spec.mean[c] = sum / static_cast<double>(values.size());
    for (const double value : values) squares += std::pow(value - spec.mean[c], 2);
    const double deviation = std::sqrt(squares / static_cast<double>(values.size()));
    if (deviation > 1e-12 * std::abs(spec.mean[c])) spec.std[c] = deviation;
  }
}

ObjectiveSpec fit_target_scale(const TrainingTargets& targets) {
  const std::vector<double> ones(targets.samples.classes.size(), 1);
  ObjectiveSpec spec{ones, std::vector<double>(ones.size()), ones};
  if (targets.standardized) standardize_targets(targets.samples, targets.rows, spec);
  return spec;
}

}  // namespace

ObjectiveKind regression_objective() {
  return {fit_target_scale, construct<SquaredError>,
          [](const at::Tensor& inputs, int outputs) { return at::zeros({inputs.size(0), outputs}); }};
}

}  // namespace cleanfold::trainers
