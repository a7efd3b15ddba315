#include "tasks/classification.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tasks/calibration.hpp"
#include "tasks/cells.hpp"
#include "tasks/fit.hpp"

namespace cleanfold::tasks {
namespace {

// `sum` has each class's true positives, false negatives and false positives.
double matthews_correlation(const std::vector<double>& sum, double hits, double all) {
  double agreement = 0, truths = 0, predictions = 0;
  for (std::size_t i = 0; i < sum.size(); i += 3) {
    const double present = sum[i] + sum[i + 1];
    const double predicted = sum[i] + sum[i + 2];
    agreement += present * predicted;
    truths += present * present;
    predictions += predicted * predicted;
  }
  return ConfusionCounts::correlation(hits * all - agreement, all * all - truths, all * all - predictions);
}

WeightedMetric confusion_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                                const std::vector<int>& units) {
  const std::size_t classes = samples.classes.size();
  const Predictions predictions = as_predictions(samples, outputs);
  Sums sums(3 * classes);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const int label = predictions.labels[i];
    const int predicted = predictions.predicted(i);
    sums.add(units[i], 3 * label + (predicted == label ? 0 : 1));
    if (predicted != label) sums.add(units[i], 3 * predicted + 2);
  }
  return [sums = std::move(sums), classes, metric,
          positive = samples.positive](const std::vector<int>& weights) {
    const std::vector<double> sum = sums.weighted(weights);
    double hits = 0;
    double all = 0;
    int present = 0;
    for (std::size_t c = 0; c < classes; ++c) {
      hits += sum[3 * c];
      all += sum[3 * c] + sum[3 * c + 1];
      if (sum[3 * c] + sum[3 * c + 1] > 0) ++present;
    }
    if (metric == "accuracy") return hits / all;
    if (metric == "mcc") return matthews_correlation(sum, hits, all);
    const auto counts = [&](std::size_t c) {
      return ConfusionCounts{sum[3 * c], sum[3 * c + 1], sum[3 * c + 2], all};
    };
    if (metric == "balanced_accuracy" && present < 2) return static_cast<double>(NAN);
    if (metric != "balanced_accuracy" && positive >= 0) return counts(positive).of(metric);
    MeanWhereDefined mean;
    for (std::size_t c = 0; c < classes; ++c) {
      if (!std::isnan(counts(c).of("f1")))
        mean.add(counts(c).of(metric == "balanced_accuracy" ? "sensitivity" : metric));
    }
    return mean.value();
  };
}

// Cohen's kappa with quadratic weights: 1 - squared error / squared error of shuffled predictions. It is
// undefined if all samples have one class, where it would be 0 however good the predictions are.
WeightedMetric quadratic_kappa(const Predictions& predictions, const std::vector<int>& units) {
  enum Slot { count, truth, guess, truth_squared, guess_squared, error_squared, slots };
  Sums sums(slots);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const double label = predictions.labels[i];
    const double predicted = predictions.predicted(i);
    sums.add(units[i], count);
    sums.add(units[i], truth, label);
    sums.add(units[i], guess, predicted);
    sums.add(units[i], truth_squared, label * label);
    sums.add(units[i], guess_squared, predicted * predicted);
    sums.add(units[i], error_squared, (label - predicted) * (label - predicted));
  }
  return [sums = std::move(sums)](const std::vector<int>& weights) -> double {
    const std::vector<double> sum = sums.weighted(weights);
    if (sum[count] * sum[truth_squared] == sum[truth] * sum[truth]) return NAN;
    const double shuffled =
        sum[truth_squared] + sum[guess_squared] - 2 * sum[truth] * sum[guess] / sum[count];
    return 1 - sum[error_squared] / shuffled;
  };
}

// Quadratic weights need an order, which classes have if there are two or if they are numbers.
bool has_kappa(const Samples& samples) {
  return samples.task->is_ordered || samples.classes.size() == 2 ||
         std::ranges::all_of(samples.classes,
                             [](const auto& name) { return std::ranges::all_of(name, is_digit); });
}

}  // namespace

TaskTraits Classification::classification_traits() {
  return {.name = "classification",
          .target = Target::one_class,
          .metrics = {"loss", "accuracy", "balanced_accuracy", "f1", "auc", "average_precision",
                      "sensitivity", "specificity", "ppv", "npv", "mcc", "brier", "kappa"},
          .plots = {PredictionPlot::curves, PredictionPlot::confusion},
          .stratified_by = "class",
          .loss = "cross-entropy"};
}

std::string Classification::describe(const Samples& samples) const {
  return fmt::format("classification into {} classes ({})", samples.classes.size(),
                     list_some(samples.classes));
}

Task::Texts Classification::tally(const Samples& samples, const std::vector<int>& rows) const {
  std::vector<int> counts(samples.classes.size());
  for (const int row : rows) ++counts[samples.labels[row]];
  Texts texts;
  for (std::size_t c = 0; c < counts.size(); ++c)
    texts.push_back(fmt::format("{}: {}", samples.classes[c], counts[c]));
  return texts;
}

Strata Classification::strata(const Samples& samples, const std::vector<int>& rows) const {
  Strata strata;
  for (const int row : rows) strata.push_back({samples.labels[row]});
  return strata;
}

std::string Classification::default_metric(std::size_t outputs) const {
  return outputs == 2 ? "auc" : "accuracy";
}

std::vector<Metric> Classification::score(const Samples& samples, const Outputs& outputs) const {
  std::vector<Metric> metrics =
      classification_metrics(as_predictions(samples, outputs), samples.classes, samples.positive);
  const auto add = [&](const char* name, const std::string& reason) {
    metrics.push_back(unweighted_metric(samples, outputs, name, reason));
  };
  const std::string one_class = find_metric(metrics, "balanced_accuracy")->reason;
  add("ppv", "none is predicted positive");
  add("npv", "none is predicted negative");
  add("mcc", one_class);
  add("brier", "");
  if (samples.positive >= 0) {
    add("calibration_slope",
        one_class.empty() ? "the predictions separate the classes, or are all equal" : one_class);
    add("calibration_intercept", one_class.empty() ? "every probability is 0 or 1" : one_class);
  }
  if (has_kappa(samples)) add("kappa", one_class);
  return metrics;
}

WeightedMetric Classification::weighted(const Samples& samples, const Outputs& outputs,
                                        const std::string& metric, const std::vector<int>& units) const {
  if (metric == "brier") return brier_score(samples, outputs, units);
  if (metric == "calibration_slope") return calibration_slope(samples, outputs, units);
  if (metric == "calibration_intercept") return calibration_intercept(samples, outputs, units);
  if (metric == "kappa") return quadratic_kappa(as_predictions(samples, outputs), units);
  return (is_ranking_metric(metric) ? ranking_metric : confusion_metric)(samples, outputs, metric, units);
}

std::optional<double> Classification::loss_of(const Samples& samples, int row,
                                              std::span<const double> values) const {
  return log_loss(values[samples.labels[row]]);
}

std::optional<Flag> Classification::check_learning(const Samples& samples, const LearningCurve& curve,
                                                   const Outputs& held_out,
                                                   const std::vector<Metric>& metrics) const {
  // Where one class is most of the data, a useful network may still predict it for every sample.
  if (has_rare_class(samples, curve.train_rows) &&
      (value_of(metrics, "auc") >= telling_auc || curve.fit() < 0.95))
    return std::nullopt;
  std::vector<int> labels;
  for (const int row : curve.train_rows) labels.push_back(samples.labels[row]);
  return check_against_majority(curve.accuracies, labels, as_predictions(samples, held_out));
}

Task::Texts Classification::columns(const Samples& samples) const {
  Texts texts = {"label", "prediction"};
  add_columns(texts, "p_", samples.classes);
  return texts;
}

Task::Texts Classification::cells(const Samples& samples, const SampleOutput& output, bool labelled) const {
  Texts texts = {labelled ? samples.classes[samples.labels[output.row]] : "",
                 samples.classes[output.predicted_class(samples)]};
  add_numbers(texts, output.values);
  return texts;
}

std::vector<Mistake> Classification::mistakes(const Samples& samples, const Outputs& outputs) const {
  const std::size_t width = samples.classes.size();
  std::vector<Mistake> found;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const int label = samples.labels[outputs.rows[i]];
    const SampleOutput output(outputs, i);
    const int predicted = output.predicted_class(samples);
    found.push_back({outputs.rows[i], -ranking_scores(outputs)[i * width + label], samples.classes[label],
                     fmt::format("{} ({:.2f})", samples.classes[predicted], output.values[predicted])});
  }
  return found;
}

const Task& classification_task() {
  static const Classification task;
  return task;
}

}  // namespace cleanfold::tasks
