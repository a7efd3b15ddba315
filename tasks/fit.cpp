#include "tasks/fit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cleanfold::tasks {
namespace {

constexpr std::size_t fewest_held_out = 10;  // with fewer, one hard sample decides the loss
constexpr double poor_fit = 0.75;
constexpr std::int64_t few_steps = 50;

// By 5% over the last quarter of the epochs.
bool is_still_learning(const LearningCurve& curve) {
  const std::size_t last = curve.losses.size() - 1;
  return last == 0 || curve.steps < few_steps || curve.losses[last] < 0.95 * curve.losses[last * 3 / 4];
}

// The messages hold no numbers, so that the folds with one cause share a line.
const char* cause_of_poor_loss(const LearningCurve& curve, const std::vector<Metric>& metrics) {
  if (curve.shifts_classes && curve.accuracies.back() < 0.97) {
    return "as class weights, balanced sampling and focal loss move the probabilities on purpose; for "
           "probabilities that can be believed, remove them and set metrics.threshold";
  }
  if (curve.fit() < poor_fit && value_of(metrics, "auc") >= 0.7) {
    return "as it is overconfident, though it ranks the samples well; stop earlier (train.select = "
           "\"best\"), or add augmentation or train.label_smoothing";
  }
  if (curve.fit() < poor_fit) {
    return "as it has memorised its training part; stop earlier (train.select = \"best\"), add augmentation, "
           "or train fewer weights (a smaller network, or a pretrained one with model.freeze)";
  }
  if (is_still_learning(curve) && !curve.chose_earlier)
    return "as training ended before it had fitted its training part; raise train.epochs or train.steps";
  return "and it hardly fits its training part either, so the inputs may say little about the labels";
}

}  // namespace

std::vector<double> constant_prediction(const Samples& samples, std::span<const int> rows) {
  std::vector<double> means(samples.classes.size());
  if (!samples.labels.empty()) {
    for (const int row : rows) means[samples.labels[row]] += 1 / static_cast<double>(rows.size());
    return means;
  }
  for (std::size_t column = 0; column < means.size(); ++column) {
    const std::vector<double> known = samples.known_targets(rows, column);
    for (const double value : known) means[column] += value / static_cast<double>(known.size());
  }
  return means;
}

double baseline_loss(const Samples& samples, std::span<const int> known, std::span<const int> scored) {
  if (samples.task->has_masks) return NAN;
  const std::vector<double> constant = constant_prediction(samples, known);
  MeanWhereDefined mean;
  for (const int row : scored) mean.add(samples.task->loss_of(samples, row, constant).value_or(NAN));
  return mean.value();
}

bool has_rare_class(const Samples& samples, std::span<const int> rows) {
  if (!samples.task->classifies_samples) return false;
  const double even =
      samples.task->has_several_labels ? 0.5 : 1 / static_cast<double>(samples.classes.size());
  return std::ranges::any_of(constant_prediction(samples, rows),
                             [&](double share) { return std::min(share, 1 - share) < 0.7 * even; });
}

std::vector<Flag> check_fit(const Samples& samples, const LearningCurve& curve, const Outputs& held_out,
                            const std::vector<Metric>& metrics) {
  std::vector<Flag> flags;
  if (samples.task->has_masks || held_out.rows.size() < fewest_held_out) return flags;
  const double held_out_fit = mean_loss(losses_of(samples, held_out)).value.value_or(NAN) /
                              baseline_loss(samples, curve.train_rows, held_out.rows);
  if (held_out_fit > 1) {
    flags.push_back({"worse_than_baseline",
                     fmt::format("its held-out loss is worse than that of always predicting the {}, {}",
                                 samples.task->has_classes ? "class shares" : "mean",
                                 cause_of_poor_loss(curve, metrics))});
  } else if (std::min(curve.fit(), held_out_fit) > poor_fit && held_out_fit < curve.fit() + 0.05 &&
             is_still_learning(curve) && !curve.chose_earlier && !curve.shifts_classes) {
    flags.push_back({"undertrained",
                     "it is undertrained: training ended while the loss was still high, and no higher on the "
                     "held-out samples; raise train.epochs or train.steps"});
  }
  if (has_threshold(samples) && held_out.thresholds.empty() && has_rare_class(samples, curve.train_rows) &&
      value_of(metrics, "auc") >= telling_auc &&
      std::min(value_of(metrics, "sensitivity"), value_of(metrics, "specificity")) < 0.3) {
    flags.push_back(
        {"misses_rare_class",
         "it ranks the samples better than chance, but at the threshold of 0.5 it seldom predicts "
         "the rare class; set metrics.threshold = \"youden\", or \"prevalence\" if there are few cases"});
  }
  return flags;
}

}  // namespace cleanfold::tasks
