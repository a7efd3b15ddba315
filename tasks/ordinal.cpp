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

TaskTraits ordinal_traits() {
  TaskTraits traits = Classification::classification_traits();
  traits.name = "ordinal";
  traits.is_ordered = true;
  traits.decide = median_class;
  traits.metrics.insert(traits.metrics.end(), {"kappa", "mae"});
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
    const Metric accuracy = *find_metric(metrics, "accuracy");
    if (!accuracy.value) {
      metrics.insert(metrics.begin() + 1, {{"kappa", {}, accuracy.reason}, {"mae", {}, accuracy.reason}});
      return metrics;
    }
    const auto plain = [&](const std::string& metric) -> Metric {
      const double value = weighted(samples, outputs, metric, std::vector<int>(outputs.rows.size()))({1});
      if (std::isfinite(value)) return {metric, value};
      return {
          metric,
          {},
          fmt::format(R"(every sample is of class "{}")", samples.classes[samples.labels[outputs.rows[0]]])};
    };
    metrics.insert(metrics.begin() + 1, {plain("kappa"), plain("mae")});
    return metrics;
  }

  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                          const std::vector<int>& units) const override {
    if (metric == "kappa") return quadratic_kappa(as_predictions(samples, outputs), units);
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
