#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "tasks/classification.hpp"

namespace cleanfold::tasks {
namespace {

// The median, not the argmax: the most probable class can lie at one end of the order while most of the
// probability lies at the other end.
int median_class(std::span<const double> probabilities) {
  int median = 0;
  for (double below = probabilities[0]; below < 0.5 && median + 1 < std::ssize(probabilities);)
    below += probabilities[++median];
  return median;
}

std::vector<double> steps_off(const Predictions& predictions) {
  std::vector<double> steps;
  for (std::size_t i = 0; i < predictions.labels.size(); ++i)
    steps.push_back(std::abs(predictions.predicted(i) - predictions.labels[i]));
  return steps;
}

TaskTraits ordinal_traits() {
  TaskTraits traits = Classification::classification_traits();
  traits.name = "ordinal";
  traits.is_ordered = true;
  traits.decide = median_class;
  traits.metrics.emplace_back("mae");
  traits.loss =
      "the mean binary cross-entropy of the cumulative probabilities at each cut between two classes";
  return traits;
}

// One class for each sample, from classes with an order, such as the grades of a tumour.
class Ordinal final : public Classification {
 public:
  Ordinal() : Classification(ordinal_traits()) {}

  std::string describe(const Samples& samples) const override {
    return fmt::format(
        "ordinal classification into {} classes (from the lowest: {}), with the median of the predicted "
        "probabilities as the prediction",
        samples.classes.size(), list_some(samples.classes));
  }

  std::string default_metric(std::size_t) const override { return "kappa"; }

  std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const override {
    std::vector<Metric> metrics = Classification::score(samples, outputs);
    std::rotate(metrics.begin() + 1, std::ranges::find(metrics, "kappa", &Metric::name), metrics.end());
    metrics.insert(metrics.begin() + 2, unweighted_metric(samples, outputs, "mae", ""));
    return metrics;
  }

  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                          const std::vector<int>& units) const override {
    if (metric == "mae") return weighted_mean(steps_off(as_predictions(samples, outputs)), units);
    return Classification::weighted(samples, outputs, metric, units);
  }

  std::optional<double> loss_of(const Samples& samples, int row,
                                std::span<const double> values) const override {
    // Sum the true side of each cut directly: 1 minus the other side would round a small probability to 0.
    double sum = 0;
    for (int cut = 1; cut < std::ssize(values); ++cut) {
      const auto side = samples.labels[row] < cut ? values.first(cut) : values.subspan(cut);
      sum += log_loss(std::accumulate(side.begin(), side.end(), 0.0));
    }
    return sum / static_cast<double>(values.size() - 1);
  }

  std::optional<Flag> check_learning(const Samples& samples, const LearningCurve& curve,
                                     const Outputs& held_out,
                                     const std::vector<Metric>& metrics) const override {
    // A network may learn the order well and still seldom predict the exact class. For random predictions,
    // the standard error of kappa is at most 1 / sqrt(samples).
    if (value_of(metrics, "kappa") > 2 / std::sqrt(held_out.rows.size())) return std::nullopt;
    return Classification::check_learning(samples, curve, held_out, metrics);
  }

  std::vector<Mistake> mistakes(const Samples& samples, const Outputs& outputs) const override {
    std::vector<Mistake> found = Classification::mistakes(samples, outputs);
    const std::vector<double> losses = losses_of(samples, outputs);
    for (std::size_t i = 0; i < found.size(); ++i) found[i].size = losses[i];
    return found;
  }
};

}  // namespace

const Task& ordinal_task() {
  static const Ordinal task;
  return task;
}

}  // namespace cleanfold::tasks
