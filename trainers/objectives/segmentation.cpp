#include "trainers/objectives/segmentation.hpp"

#include <ATen/ATen.h>

#include "trainers/operators/cross_entropy.hpp"

namespace cleanfold::trainers {
namespace {

// Sums over the positions of each patch, as [batch, classes] or [batch, regions].
struct PatchSums {
  at::Tensor surprise, class_sizes;
  at::Tensor intersections, predicted_sizes, true_sizes;  // of the classes, or of the regions
};

// Nearest neighbour.
at::Tensor targets_like(at::Tensor targets, const at::Tensor& logits) {
  for (std::int64_t axis = 1; axis < targets.dim(); ++axis) {
    const std::int64_t length = logits.size(axis + 1);
    const at::Tensor centres = (2 * at::arange(length, targets.options()) + 1) * targets.size(axis);
    targets = targets.index_select(axis, centres.div(2 * length, "floor"));
  }
  return targets;
}

// Cross-entropy of the classes, plus one minus the soft Dice of the foreground classes or of the regions.
// Unless train.batch_dice is set, both are computed per patch, so the gradient does not depend on how a batch
// is split.
class DiceAndCrossEntropy final : public Objective {
 public:
  DiceAndCrossEntropy(const settings::Settings& settings, const ObjectiveSpec& spec, c10::Device device)
      : Objective(spec), weights_(on_device(spec.class_weights, device)), train_(settings.train) {
    if (!spec.regions.empty()) members_ = membership_of(spec.regions, weights_.size(0)).t().to(device);
  }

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
  // `logits` are [batch, classes, positions], and `wanted` [batch, 1, positions].
  PatchSums sums_of(const at::Tensor& logits, const at::Tensor& wanted, double smoothing) const {
    const at::Tensor log_probabilities = logits.log_softmax(1);
    const at::Tensor counted = wanted >= 0;
    at::Tensor truth = wanted == at::arange(logits.size(1), wanted.options()).unsqueeze(1);
    PatchSums sums{-at::where(truth, log_probabilities, 0).sum(2), truth.sum(2).to(logits.dtype())};
    if (smoothing > 0) {
      sums.surprise = (1 - smoothing) * sums.surprise - smoothing / static_cast<double>(logits.size(1)) *
                                                            at::where(counted, log_probabilities, 0).sum(2);
    }
    at::Tensor probabilities = log_probabilities.exp();
    sums.true_sizes = sums.class_sizes;
    if (members_.defined()) {
      const at::Tensor members = members_.to(logits.dtype());
      probabilities = members.matmul(probabilities);
      truth = members.matmul(truth.to(logits.dtype())) > 0.5;
      sums.true_sizes = truth.sum(2).to(logits.dtype());
    }
    sums.intersections = at::where(truth, probabilities, 0).sum(2);
    sums.predicted_sizes = at::where(counted, probabilities, 0).sum(2);
    return sums;
  }

  // The same sums without a gradient or regions, in two passes over the logits instead of eight.
  static PatchSums quick_sums_of(const at::Tensor& logits, const at::Tensor& wanted) {
    const at::Tensor log_probabilities = logits.transpose(1, 2).log_softmax(2);
    const at::Tensor ignored = wanted.squeeze(1) < 0;
    const at::Tensor classes = wanted.squeeze(1).clamp_min(0);
    const at::Tensor of_truth = log_probabilities.gather(2, classes.unsqueeze(2)).squeeze(2).to(at::kDouble);
    const auto by_class = [&](const at::Tensor& values) {
      return values.new_zeros({logits.size(0), logits.size(1)})
          .scatter_add_(1, classes, values.masked_fill(ignored, 0));
    };
    const at::Tensor sizes = by_class(at::ones_like(of_truth));
    return {-by_class(of_truth), sizes, by_class(of_truth.exp()),
            log_probabilities.exp_().mul_(ignored.logical_not().unsqueeze(2).to(logits.dtype())).sum(1),
            sizes};
  }

  at::Tensor losses(const PatchSums& sums, const at::Tensor& weights, bool over_batch) const {
    const at::Tensor total = (sums.class_sizes * weights).sum(1);
    const at::Tensor cross_entropy = (sums.surprise * weights).sum(1) / total.masked_fill(total == 0, 1);
    const auto pooled = [&](const at::Tensor& sizes) { return over_batch ? sizes.sum(0, true) : sizes; };
    // The added 1 gives a Dice of 1 to a class that is neither present nor predicted.
    const at::Tensor dice =
        (2 * pooled(sums.intersections) + 1) / (pooled(sums.predicted_sizes) + pooled(sums.true_sizes) + 1);
    return cross_entropy + 1 - dice.slice(1, members_.defined() ? 0 : 1).mean(1);
  }

  at::Tensor mean_loss(const at::Tensor& logits, const at::Tensor& targets, double weight) const override {
    const PatchSums sums =
        sums_of(logits.flatten(2), targets.flatten(1).unsqueeze(1), train_.label_smoothing);
    return losses(sums, weights_, train_.batch_dice).sum() / weight;
  }

  at::Tensor training_loss(const Output& output, const at::Tensor& targets, double weight) const override {
    at::Tensor loss = mean_loss(output.logits, targets, weight);
    if (!train_.deep_supervision) return loss;
    double share = 1;
    double shares = 1;
    for (const at::Tensor& logits : auxiliary_logits(output)) {
      shares += share /= 2;
      loss = loss + share * mean_loss(logits, targets_like(targets, logits), weight);
    }
    return loss / shares;
  }

  // A few positions at a time, as one window's logits for a hundred classes can take a gigabyte.
  at::Tensor plain_losses(const at::Tensor& logits, const at::Tensor& targets) const override {
    const std::int64_t positions = std::max<std::int64_t>(1, (1 << 22) / (logits.size(0) * logits.size(1)));
    const std::vector<at::Tensor> wanted = targets.flatten(1).unsqueeze(1).split(positions, 2);
    PatchSums all;
    for (std::size_t i = 0; const at::Tensor& some : logits.flatten(2).split(positions, 2)) {
      const PatchSums sums =
          members_.defined() ? sums_of(some, wanted[i], 0) : quick_sums_of(some, wanted[i]);
      for (const auto member : {&PatchSums::surprise, &PatchSums::class_sizes, &PatchSums::intersections,
                                &PatchSums::predicted_sizes, &PatchSums::true_sizes})
        all.*member = i == 0 ? (sums.*member).to(at::kDouble) : all.*member + sums.*member;
      ++i;
    }
    return losses(all, at::ones_like(weights_), /*over_batch=*/false);
  }

  at::Tensor weights_;
  at::Tensor members_;  // [regions, classes]; undefined without regions
  settings::Settings::Train train_;
};

ObjectiveSpec fit_position_weights(const TrainingTargets& targets) {
  ObjectiveSpec spec = with_class_weights(targets, [&] {
    std::vector<double> counts(targets.samples.classes.size());
    for (const int row : targets.rows) {
      const std::vector<std::int64_t> positions = targets.masks->class_counts(row);
      for (std::size_t c = 0; c < counts.size(); ++c) counts[c] += static_cast<double>(positions[c]);
    }
    return balanced_weights(counts);
  });
  spec.regions = targets.samples.regions;
  return spec;
}

}  // namespace

at::Tensor membership_of(const std::vector<tasks::Region>& regions, std::int64_t classes) {
  at::Tensor members = at::zeros({classes, std::ssize(regions)}, at::kFloat);
  for (std::int64_t region = 0; region < members.size(1); ++region) {
    for (const int number : regions[region].classes) members.accessor<float, 2>()[number][region] = 1;
  }
  return members;
}

std::vector<at::Tensor> auxiliary_logits(const Output& output) {
  const at::Tensor first = first_tensor(output.returned);
  std::vector<at::Tensor> found;
  map_tensors(output.returned, [&](const at::Tensor& tensor) {
    if (!tensor.is_same(first) && tensor.is_floating_point() && tensor.dim() == first.dim() &&
        tensor.sizes().slice(0, 2) == first.sizes().slice(0, 2))
      found.push_back(output.logits.is_same(first) ? tensor : as_two_logits(tensor));
    return tensor;
  });
  return found;
}

ObjectiveKind segmentation_objective() {
  return {fit_position_weights, construct<DiceAndCrossEntropy>, [](const at::Tensor& inputs, int outputs) {
            return at::full_like(inputs.select(1, 0), outputs - 1, at::kLong);
          }};
}

}  // namespace cleanfold::trainers
