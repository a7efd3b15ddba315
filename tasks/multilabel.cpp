#include <algorithm>

#include "base/text.hpp"
#include "tasks/calibration.hpp"
#include "tasks/cells.hpp"
#include "tasks/classification.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::tasks {
namespace {

// Such as `Edema|Mass`.
std::string present_labels(const Samples& samples, const auto& is_present) {
  std::string names;
  for (std::size_t label = 0; label < samples.classes.size(); ++label) {
    if (is_present(label)) names += (names.empty() ? "" : "|") + samples.classes[label];
  }
  return names;
}

WeightedMetric multilabel_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                                 const std::vector<int>& units) {
  const std::size_t labels = samples.classes.size();
  Sums sums(4 * labels);
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (std::size_t label = 0; label < labels; ++label) {
      if (!is_known(samples, outputs.rows[i], static_cast<int>(label))) continue;
      const bool present = belongs_to(samples, outputs.rows[i], static_cast<int>(label));
      const bool predicted = SampleOutput(outputs, i).predicts(label);
      sums.add(units[i], 4 * label + (present ? 0 : 2) + (predicted ? 0 : 1));
    }
  }
  return mean_over_outputs(std::move(sums), 4, [metric](const double* sum) {
    return ConfusionCounts{sum[0], sum[1], sum[2], sum[0] + sum[1] + sum[2] + sum[3]}.of(metric);
  });
}

std::vector<std::string> label_metrics() {
  std::vector<std::string> names = Classification::classification_traits().metrics;
  std::erase(names, "kappa");
  return names;
}

// Any number of binary labels for each sample.
class Multilabel final : public Task {
 public:
  Multilabel()
      : Task({.name = "multilabel",
              .target = Target::label_set,
              .metrics = label_metrics(),
              .plots = {PredictionPlot::curves},
              .stratified_by = "label",
              .loss = "binary cross-entropy"}) {}

  std::string describe(const Samples& samples) const override {
    return fmt::format("multilabel classification with {} ({})", count_of(samples.classes.size(), "label"),
                       list_some(samples.classes));
  }

  Texts tally(const Samples& samples, const std::vector<int>& rows) const override {
    Texts texts;
    for (std::size_t label = 0; label < samples.classes.size(); ++label) {
      texts.push_back(fmt::format("{}: {}", samples.classes[label],
                                  std::ranges::count(samples.known_targets(rows, label), 1.0)));
    }
    return texts;
  }

  Strata strata(const Samples& samples, const std::vector<int>& rows) const override {
    // Stratify by each label's rarer value. Folds have even sizes, so the other value is balanced too.
    Strata strata(rows.size());
    for (int label = 0; label < std::ssize(samples.classes); ++label) {
      const std::vector<double> known = samples.known_targets(rows, label);
      const double rarer = std::ranges::count(known, 1.0) <= std::ranges::count(known, 0.0) ? 1 : 0;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (samples.targets_of(rows[i])[label] == rarer) strata[i].push_back(label);
      }
    }
    return strata;
  }

  std::string default_metric(std::size_t) const override { return "auc"; }

  std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const override {
    std::vector<Metric> scores = multilabel_metrics(as_estimates(samples, outputs));
    for (const auto& [metric, reason] : {std::pair("ppv", "no label is predicted"),
                                         {"npv", "every label is predicted"},
                                         {"mcc", "every sample has the same labels"},
                                         {"brier", ""}})
      scores.push_back(unweighted_metric(samples, outputs, metric, reason));
    return scores;
  }

  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                          const std::vector<int>& units) const override {
    if (metric == "brier") return brier_score(samples, outputs, units);
    return (is_ranking_metric(metric) ? ranking_metric : multilabel_metric)(samples, outputs, metric, units);
  }

  std::optional<double> loss_of(const Samples& samples, int row,
                                std::span<const double> values) const override {
    MeanWhereDefined mean;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double target = samples.targets_of(row)[i];
      if (!std::isnan(target)) mean.add(log_loss(target == 1 ? values[i] : 1 - values[i]));
    }
    return mean.value();
  }

  std::optional<Flag> check_learning(const Samples&, const LearningCurve& curve, const Outputs&,
                                     const std::vector<Metric>& metrics) const override {
    if (curve.is_flat() && value_of(metrics, "auc") <= 0.55)
      return learnt_nothing("it ranks the samples no better than chance");
    return std::nullopt;
  }

  Texts columns(const Samples& samples) const override {
    Texts texts = {"label", "prediction"};
    add_columns(texts, "p_", samples.classes);
    add_columns(texts, "label_", samples.classes);
    return texts;
  }

  Texts cells(const Samples& samples, const SampleOutput& output, bool labelled) const override {
    const std::span<const double> targets = samples.targets_of(output.row);
    Texts texts = {
        present_labels(samples, [&](std::size_t label) { return labelled && targets[label] == 1; }),
        present_labels(samples, [&](std::size_t label) { return output.predicts(label); })};
    add_numbers(texts, output.values);
    add_targets(texts, targets, labelled);
    return texts;
  }

  std::vector<Mistake> mistakes(const Samples& samples, const Outputs& outputs) const override {
    const std::size_t width = samples.classes.size();
    std::vector<Mistake> found;
    for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
      const auto targets = samples.targets_of(outputs.rows[i]);
      const auto [label, error] = largest_error(targets, [&](std::size_t column) {
        const std::size_t place = i * width + column;
        return outputs.log_odds.empty() ? std::abs(outputs.values[place] - targets[column])
                                        : outputs.log_odds[place] * (1 - 2 * targets[column]);
      });
      const std::string& label_name = samples.classes[label];
      found.push_back({outputs.rows[i], error, targets[label] != 0 ? label_name : "no " + label_name,
                       fmt::format("{} ({:.2f})", label_name, outputs.values[i * width + label])});
    }
    return found;
  }
};

}  // namespace

const Task& multilabel_task() {
  static const Multilabel task;
  return task;
}

}  // namespace cleanfold::tasks
