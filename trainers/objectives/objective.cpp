#include "trainers/objectives/objective.hpp"

#include <ATen/ATen.h>

#include "trainers/operators/cross_entropy.hpp"

namespace cleanfold {
namespace {

at::Tensor on_device(const std::vector<double>& values, c10::Device device,
                     at::ScalarType type = at::kFloat) {
  return at::tensor(values, at::kDouble).to(device, type);
}

// Cross-entropy with class weights and label smoothing as PyTorch defines them. Logits with further axes are
// trained on the sample's label at every position.
class Classification final : public Objective {
 public:
  Classification(const ObjectiveSpec& spec, double smoothing, c10::Device device,
                 const kernels::Engine& engine)
      : Objective(spec), engine_(engine) {
    const at::Tensor weight = at::tensor(spec.class_weights, at::kDouble);
    const auto classes = static_cast<double>(spec.class_weights.size());
    coefficients_ = (weight.diag() * (smoothing - 1) - weight * (smoothing / classes)).to(device, at::kFloat);
  }

  at::Tensor predictions(const at::Tensor& logits) const override {
    return mean_over_positions(logits.log_softmax(1).exp());
  }
  at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets) const override {
    return count_hits(engine_, logits, targets);
  }
  double chance_loss() const override { return std::log(spec().class_weights.size()); }
  double weight_of(const Samples& samples, int row) const override {
    return spec().class_weights[samples.labels[row]];
  }

 private:
  at::Tensor mean_loss(const at::Tensor& logits, const at::Tensor& targets, double weight) const override {
    return cross_entropy(engine_, logits, targets, coefficients_, weight);
  }
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    return -mean_over_positions(logits.log_softmax(1)).gather(1, targets.unsqueeze(1)).squeeze(1);
  }

  kernels::Engine engine_;
  at::Tensor coefficients_;  // row c: what each log-probability counts for in the loss of class c
};

// A task with a target for each output. With data.missing = "ignore" some are NaN, and a batch's loss is the
// mean over the others.
class PerOutput : public Objective {
 public:
  double weight_of(const Samples& samples, int row) const override {
    const auto targets =
        std::span(samples.targets).subspan(row * samples.classes.size(), samples.classes.size());
    const auto known = std::ranges::count_if(targets, [](double target) { return !std::isnan(target); });
    return static_cast<double>(known) / static_cast<double>(targets.size());
  }

 protected:
  PerOutput(const ObjectiveSpec& spec, bool has_unknowns) : Objective(spec), has_unknowns_(has_unknowns) {}

  // For each sample, the mean of what `measure` makes of its targets, with 0 for those that are not known.
  at::Tensor mean_over_outputs(const at::Tensor& targets, const auto& measure) const {
    if (!has_unknowns_) return measure(targets).mean(1);
    const at::Tensor unknown = targets.isnan();
    return measure(targets.masked_fill(unknown, 0)).masked_fill(unknown, 0).mean(1);
  }
  at::Tensor mean_over_known(const at::Tensor& targets, const auto& measure) const {
    const at::Tensor mean = mean_over_outputs(targets, measure);
    return has_unknowns_ ? mean / (1 - targets.isnan().to(mean.dtype()).mean(1)) : mean;
  }

 private:
  bool has_unknowns_;
};

// Binary cross-entropy for each label. A label's weight is that of its positive samples.
class Multilabel final : public PerOutput {
 public:
  Multilabel(const ObjectiveSpec& spec, bool has_unknowns, double smoothing, c10::Device device)
      : PerOutput(spec, has_unknowns),
        weights_(on_device(spec.class_weights, device)),
        smoothing_(smoothing) {}

  at::Tensor predictions(const at::Tensor& logits) const override { return logits.sigmoid(); }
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
      return losses(logits, truth.to(logits.dtype()) * (1 - smoothing_) + smoothing_ / 2,
                    weights_.to(logits.dtype()));
    };
    return mean_over_outputs(targets, smoothed).sum() / weight;
  }
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    return mean_over_known(targets,
                           [&](const at::Tensor& truth) { return losses(logits, truth, std::nullopt); });
  }

  at::Tensor weights_;
  double smoothing_;
};

// The mean squared error: of standardised targets in training, and in the targets' units when scored.
class Regression final : public PerOutput {
 public:
  Regression(const ObjectiveSpec& spec, bool has_unknowns, c10::Device device)
      : PerOutput(spec, has_unknowns),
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

// Cross-entropy plus one minus the soft Dice of the foreground classes. Both are taken patch by patch, so
// the gradient does not depend on how a batch is split.
class Segmentation final : public Objective {
 public:
  Segmentation(const ObjectiveSpec& spec, double smoothing, c10::Device device)
      : Objective(spec), weights_(on_device(spec.class_weights, device)), smoothing_(smoothing) {}

  at::Tensor predictions(const at::Tensor& logits) const override {
    return mean_over_positions(logits.softmax(1));
  }
  at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets) const override {
    // The strongest logit's value, as argmax over so short an axis is slow.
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

    // The 1 gives a class that is neither there nor predicted a Dice of 1.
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

// Numbers are kept in fp64, so that a large target keeps its digits until it is standardised.
std::optional<at::Tensor> own_loss(Model& model, const Output& output, const at::Tensor& targets) {
  const auto loss = model.own_loss(output.returned,
                                   targets.is_floating_point() ? targets.to(output.logits.dtype()) : targets);
  return loss ? std::optional(loss->reshape({})) : std::nullopt;
}

}  // namespace

at::Tensor Objective::loss(Model& model, const Output& output, const at::Tensor& targets,
                           double weight) const {
  const auto own = own_loss(model, output, targets);
  return own ? *own : mean_loss(output.logits, targets, weight);
}

at::Tensor Objective::score(Model& model, const Output& output, const at::Tensor& targets) const {
  const at::Tensor wide = output.logits.to(at::kDouble);
  const auto own = own_loss(model, output, targets);
  const at::Tensor losses =
      own ? own->to(at::kDouble).expand({output.logits.size(0)}) : plain_losses(wide, targets);
  return at::cat({predictions(wide), losses.unsqueeze(1)}, 1);
}

std::unique_ptr<Objective> make_objective(const Settings& settings, const ObjectiveSpec& spec,
                                          c10::Device device) {
  const double smoothing = settings.train.label_smoothing;
  const Task task = task_named(settings.data.task);
  const bool has_unknowns = settings.data.missing == "ignore";
  if (task == Task::multilabel) return std::make_unique<Multilabel>(spec, has_unknowns, smoothing, device);
  if (task == Task::regression) return std::make_unique<Regression>(spec, has_unknowns, device);
  if (task == Task::segmentation) return std::make_unique<Segmentation>(spec, smoothing, device);
  return std::make_unique<Classification>(spec, smoothing, device, engine_for(settings));
}

}  // namespace cleanfold
