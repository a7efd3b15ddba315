#pragma once

#include "tasks/learning.hpp"
#include "tasks/metrics.hpp"
#include "tasks/samples.hpp"
#include "tasks/weighted_metric.hpp"

namespace cleanfold::tasks {

/// What data.label holds for each sample. datasets/ has a reader for each kind.
enum class Target { one_class, label_set, numbers, mask };

/// The plots that the report can make of held-out predictions.
enum class PredictionPlot { curves, confusion, residuals, overlap };

/// For each sample, the indices of the strata that it belongs to.
using Strata = std::vector<std::vector<int>>;

/// How wrong one prediction is.
struct Mistake {
  int row;
  double size;  // comparable between the samples of one task
  std::string truth, prediction;
};

/// What follows from a kind of target, for every task that has it.
struct TargetTraits {
  /// The network outputs logits, so class weights and label smoothing apply. If false, it outputs target
  /// values.
  bool has_classes = false;
  /// The classes describe a whole sample, not its positions, and Outputs holds their probabilities.
  bool classifies_samples = false;
  /// The classes exclude each other, so the logits go through a softmax.
  bool is_exclusive = false;
  /// Each output has its own target, so data.label may name several columns.
  bool has_target_columns = false;
  /// data.label names mask files. Samples keep their sizes, and the network gives logits for each position.
  bool has_masks = false;
  /// A sample may be in several classes at once.
  bool has_several_labels = false;
  /// The network gives values in the units of the targets.
  bool has_units = false;

  static TargetTraits of(Target target);
};

/// The properties of a task that code outside tasks/ depends on.
struct TaskTraits {
  std::string name;  // the value of data.task
  Target target;
  /// The classes are ordered, and their indices follow that order.
  bool is_ordered = false;
  DecisionRule decide = most_probable;
  std::vector<std::string> metrics;  // the metrics that a setting can name
  std::vector<PredictionPlot> plots;
  std::string stratified_by;  // for the methods text: "class". Empty if there are no strata
  std::string loss;           // for the methods text: "cross-entropy"
};

/// Defines how a task's samples are stratified and how its predictions are scored and written. The training
/// loss is in the worker's `Objective`.
class Task : public TargetTraits, public TaskTraits {
 public:
  using Texts = std::vector<std::string>;

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// For the report's methods text: "regression of age".
  virtual std::string describe(const Samples& samples) const = 0;
  /// A summary of the targets of these rows, for the printed plan: {"AP: 50", "PA: 62"}.
  virtual Texts tally(const Samples& samples, const std::vector<int>& rows) const = 0;
  /// A summary of the targets for the report's table of folds, as (heading, cell). Only for tasks that class
  /// counts do not describe.
  virtual std::optional<std::pair<std::string, std::string>> spread_of(const Samples&,
                                                                       const std::vector<int>&) const {
    return std::nullopt;
  }
  /// The strata of these rows, which the folds balance. Reads the targets of no other row.
  virtual Strata strata(const Samples& samples, const std::vector<int>& rows) const = 0;

  /// How many numbers Outputs::values has for each row.
  virtual std::size_t values_per_sample(const Samples& samples) const { return samples.classes.size(); }
  /// The metric that metrics.primary = "auto" selects.
  virtual std::string default_metric(std::size_t outputs) const = 0;
  /// All metrics of the task, `loss` first. They are undefined if `outputs` has no rows.
  virtual std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const = 0;
  /// `metric` as a function of bootstrap weights. It equals score() with the sample outputs.rows[i] repeated
  /// weights[units[i]] times. `metric` must not be `loss`.
  virtual WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                                  const std::vector<int>& units) const = 0;
  /// A sample's loss, recomputed from its Outputs::values. Empty if those values do not determine the loss.
  virtual std::optional<double> loss_of(const Samples& samples, int row,
                                        std::span<const double> values) const = 0;
  /// A flag if the network has learnt nothing. `metrics` are the scores of `held_out`.
  virtual std::optional<Flag> check_learning(const Samples& samples, const LearningCurve& curve,
                                             const Outputs& held_out,
                                             const std::vector<Metric>& metrics) const = 0;

  /// The columns of predictions.csv that hold the truth and the prediction.
  virtual Texts columns(const Samples& samples) const = 0;
  /// One sample's cells for columns(). The truth stays empty unless `labelled` is true.
  virtual Texts cells(const Samples& samples, const SampleOutput& output, bool labelled) const = 0;
  /// One Mistake for each row of `outputs`, or none if the report shows masks instead. Sizes do not use
  /// Outputs::losses, because a user's model may return only one loss for a whole batch.
  virtual std::vector<Mistake> mistakes(const Samples& samples, const Outputs& outputs) const = 0;

 protected:
  explicit Task(TaskTraits traits)
      : TargetTraits(TargetTraits::of(traits.target)), TaskTraits(std::move(traits)) {}
};

/// The table of tasks. The first is the default.
const std::vector<const Task*>& all_tasks();
/// Null for an unknown name.
const Task* find_task(std::string_view name);
/// Throws InputError for an unknown name.
const Task& task_named(std::string_view name);

inline std::size_t values_per_sample(const Samples& samples) {
  return samples.task->values_per_sample(samples);
}

/// Pairs `outputs` with the true classes, for tasks with one class for each sample.
Predictions as_predictions(const Samples& samples, const Outputs& outputs);
/// Pairs `outputs` with the true targets, for tasks with target columns.
Estimates as_estimates(const Samples& samples, const Outputs& outputs);

/// Like Task::weighted(), but also accepts `loss`. `metric` must not be a `group_` metric.
WeightedMetric weighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                               const std::vector<int>& units);

/// weighted_metric() with each sample counted once. `reason` is given if it is undefined for these outputs.
Metric unweighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                         const std::string& reason);

/// Whether predictions are a yes or a no by a threshold: for two classes, or for each of several labels.
inline bool has_threshold(const Samples& samples) {
  return samples.task->has_several_labels || (samples.task->classifies_samples && samples.positive >= 0);
}

/// Task::loss_of() for each of `outputs.rows`. Empty if the task cannot recompute losses.
std::vector<double> losses_of(const Samples& samples, const Outputs& outputs);

}  // namespace cleanfold::tasks
