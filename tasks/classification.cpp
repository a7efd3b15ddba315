#include "tasks/classification.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tasks/cells.hpp"

namespace cleanfold::tasks {
namespace {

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

}  // namespace

TaskTraits Classification::classification_traits() {
  return {.name = "classification",
          .target = Target::one_class,
          .metrics = {"loss", "accuracy", "balanced_accuracy", "f1", "auc", "average_precision",
                      "sensitivity", "specificity"},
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
  return classification_metrics(as_predictions(samples, outputs), samples.classes, samples.positive);
}

WeightedMetric Classification::weighted(const Samples& samples, const Outputs& outputs,
                                        const std::string& metric, const std::vector<int>& units) const {
  return (is_ranking_metric(metric) ? ranking_metric : confusion_metric)(samples, outputs, metric, units);
}

std::optional<double> Classification::loss_of(const Samples& samples, int row,
                                              std::span<const double> values) const {
  return log_loss(values[samples.labels[row]]);
}

std::optional<Flag> Classification::check_learning(const Samples& samples, const LearningCurve& curve,
                                                   const Outputs& held_out,
                                                   const std::vector<Metric>&) const {
  std::vector<int> labels;
  for (const int row : curve.train_rows) labels.push_back(samples.labels[row]);
  return check_against_majority(curve.accuracies, labels, as_predictions(samples, held_out));
}

Task::Texts Classification::columns(const Samples& samples) const {
  Texts texts = {"label", "prediction"};
  add_columns(texts, "p_", samples.classes);
  return texts;
}

Task::Texts Classification::cells(const Samples& samples, int row, std::span<const double> values,
                                  bool labelled) const {
  Texts texts = {labelled ? samples.classes[samples.labels[row]] : "", samples.classes[decide(values)]};
  add_numbers(texts, values);
  return texts;
}

std::vector<Mistake> Classification::mistakes(const Samples& samples, const Outputs& outputs) const {
  const std::size_t width = samples.classes.size();
  std::vector<Mistake> found;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const int label = samples.labels[outputs.rows[i]];
    const auto values = std::span(outputs.values).subspan(i * width, width);
    const int predicted = decide(values);
    found.push_back({outputs.rows[i], -ranking_scores(outputs)[i * width + label], samples.classes[label],
                     fmt::format("{} ({:.2f})", samples.classes[predicted], values[predicted])});
  }
  return found;
}

const Task& classification_task() {
  static const Classification task;
  return task;
}

}  // namespace cleanfold::tasks
