#pragma once

#include "tasks/learning.hpp"
#include "tasks/metrics.hpp"
#include "tasks/samples.hpp"
#include "tasks/weighted_metric.hpp"

namespace cleanfold {

/// What data.label holds for each sample. datasets/ has a reader for each kind.
enum class Target { one_class, label_set, numbers, mask };

/// The plots that the report can make of held-out predictions.
enum class PredictionPlot { curves, confusion, residuals, overlap };

/// For each sample, the numbers of the strata that it counts for.
using Strata = std::vector<std::vector<int>>;

/// How wrong one prediction is.
struct Mistake {
  int row;
  double size;  // comparable between the samples of one task
  std::string truth, prediction;
};

/// The facts about a task that other folders go by.
struct TaskTraits {
  std::string name;  // the value of data.task
  Target target;
  /// The network gives logits, so class weights and label smoothing apply. Else it gives the targets' values.
  bool has_classes = false;
  /// The classes are those of a sample as a whole, and Outputs holds their probabilities.
  bool classifies_samples = false;
  /// The classes exclude each other, so the logits go through a softmax.
  bool is_exclusive = false;
  /// The classes have an order, which their numbers follow.
  bool is_ordered = false;
  /// Each output has a target of its own, so data.label may name several columns.
  bool has_target_columns = false;
  /// data.label names mask files. Samples keep their sizes, and the network gives logits for each position.
  bool has_masks = false;
  DecisionRule decide = most_probable;
  std::vector<std::string> metrics;  // those that a setting can name
  std::vector<PredictionPlot> plots;
  std::string stratified_by;  // for the methods: "class". Empty if there are no strata
  std::string loss;           // for the methods: "cross-entropy"
};

/// How one kind of prediction is stratified, scored and written. Its loss is the worker's `Objective`.
class Task : public TaskTraits {
 public:
  using Texts = std::vector<std::string>;

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// For the methods: "regression of age".
  virtual std::string describe(const Samples& samples) const = 0;
  /// What the targets of these rows come to, for the plan: {"AP: 50", "PA: 62"}.
  virtual Texts tally(const Samples& samples, const std::vector<int>& rows) const = 0;
  /// The same for the report's table of folds, where counts of classes do not say it: a heading and a cell.
  virtual std::optional<std::pair<std::string, std::string>> spread_of(const Samples&,
                                                                       const std::vector<int>&) const {
    return std::nullopt;
  }
  /// What the folds spread evenly among these rows. It reads the targets of no other row.
  virtual Strata strata(const Samples& samples, const std::vector<int>& rows) const = 0;

  /// The width of Outputs::values for each class, label or target.
  virtual std::size_t values_per_output() const { return 1; }
  /// What metrics.primary = "auto" stands for.
  virtual std::string default_metric(std::size_t outputs) const = 0;
  /// All its metrics, `loss` first. Without rows they are undefined.
  virtual std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const = 0;
  /// What score() would give for a `metric` other than `loss` if the sample in outputs.rows[i] were there
  /// weights[units[i]] times.
  virtual WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                                  const std::vector<int>& units) const = 0;
  /// A sample's loss from its values alone, if they are enough for that.
  virtual std::optional<double> loss_of(const Samples& samples, int row,
                                        std::span<const double> values) const = 0;
  /// A flag if the network has learnt nothing. `metrics` are the scores of `held_out`.
  virtual std::optional<Flag> check_learning(const Samples& samples, const LearningCurve& curve,
                                             const Outputs& held_out,
                                             const std::vector<Metric>& metrics) const = 0;

  /// The columns of predictions.csv that hold the truth and the prediction.
  virtual Texts columns(const Samples& samples) const = 0;
  /// One sample's cells in those columns. Unless it is `labelled`, the truth stays empty.
  virtual Texts cells(const Samples& samples, int row, std::span<const double> values,
                      bool labelled) const = 0;
  /// One for each row of `outputs`; none if the report shows masks instead. They do not go by the loss, which
  /// a user's model may give for whole batches only.
  virtual std::vector<Mistake> mistakes(const Samples& samples, const Outputs& outputs) const = 0;

 protected:
  explicit Task(TaskTraits traits) : TaskTraits(std::move(traits)) {}
};

/// The table of tasks. The first is the default.
const std::vector<const Task*>& all_tasks();
/// Null for an unknown name.
const Task* find_task(std::string_view name);
/// Throws InputError for an unknown name.
const Task& task_named(std::string_view name);

inline std::size_t values_per_sample(const Samples& samples) {
  return samples.classes.size() * samples.task->values_per_output();
}

/// The outputs of samples that each have one class, with their labels.
Predictions as_predictions(const Samples& samples, const Outputs& outputs);
/// The outputs of samples that have target columns, with their targets.
Estimates as_estimates(const Samples& samples, const Outputs& outputs);

/// Task::weighted(), and `loss` too. The metric is not one of groups.
WeightedMetric weighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                               const std::vector<int>& units);

/// Task::loss_of() for each of `outputs.rows`. Empty if the task has none.
std::vector<double> losses_of(const Samples& samples, const Outputs& outputs);

}  // namespace cleanfold
