#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tasks/masks/class_map.hpp"

namespace cleanfold::tasks {

class Task;

/// The task that is used if data.task is not set.
const Task& default_task();

/// How a group gets its label and its prediction from those of its samples.
struct GroupRules {
  bool any_positive = false;  // it has the highest label of its samples, which then need not agree
  bool takes_max = false;     // it has their highest prediction, not the mean

  bool operator==(const GroupRules&) const = default;
};

/// The ids, groups and labels of the samples, without their input values. All arms share them.
struct Samples {
  std::vector<std::string> ids;     // unique
  std::vector<std::string> groups;  // one for each sample, or empty if there are none
  std::vector<int> labels;          // if each sample has one class: indices into `classes`
  /// The names of the network's outputs: classes, labels or regression targets. There are at least two
  /// classes. Mask classes start with the background; other classes are sorted by value or in natural order,
  /// unless data.order is set.
  std::vector<std::string> classes;
  int positive = -1;  // the positive class of a binary classification
  const Task* task = &default_task();
  /// For multilabel (0 or 1) and regression: classes.size() values for each sample. NaN means unknown; each
  /// sample has at least one known value.
  std::vector<double> targets;
  /// For a graph: the cache row of each sample. The cache holds all nodes, but only labelled nodes are
  /// samples. Empty for other data, where sample i is cache row i.
  std::vector<int> nodes;
  /// For each sample, the first sample of its group. Different spellings of a name count as one group. Empty
  /// if each group has one spelling.
  std::vector<int> first_of_group;
  /// For each sample, the first sample that is a copy of the same image. Empty if there are no copies.
  std::vector<int> first_copy;
  /// For masks: what is scored instead of the single classes. Usually empty.
  std::vector<Region> regions;
  GroupRules group_rules;

  std::size_t size() const { return ids.size(); }
  int cache_row(int sample) const { return nodes.empty() ? sample : nodes[sample]; }
  /// Empty if there are no `targets`.
  std::span<const double> targets_of(std::size_t row) const {
    return targets.empty() ? std::span(targets)
                           : std::span(targets).subspan(row * classes.size(), classes.size());
  }
  /// The values of one column of `targets` in these rows, without the unknown ones.
  std::vector<double> known_targets(std::span<const int> rows, std::size_t column) const;
};

/// A network's predictions for some samples.
struct Outputs {
  std::vector<int> rows;  // indices into Samples
  /// values_per_sample() numbers for each row:
  /// - classes or labels: the probability of each;
  /// - regression: each target, in its original units;
  /// - segmentation: see segmentation.hpp.
  std::vector<double> values;
  std::vector<double> losses;  // one for each row
  /// The log-odds of each probability in `values`. They still rank samples whose probabilities have rounded
  /// to 0 or 1. Empty if `values` are not probabilities, or if the log-odds were not stored.
  std::vector<double> log_odds;
  /// Like `values`: the probability from which a label is predicted. With two classes, both numbers of a row
  /// are that of the positive class. Empty for the task's own rule.
  std::vector<double> thresholds;
  /// With data.bags, `rows` has one sample for each bag. This has every sample's weight in its bag, by row.
  std::map<int, double> attention;

  /// Gives all rows one threshold, or one for each label. Does nothing if there is none.
  void set_thresholds(const std::vector<double>& chosen);
  /// Only these entries of `rows`, without the attention.
  Outputs select(std::span<const std::size_t> indices) const;
};

/// One row of Outputs.
struct SampleOutput {
  SampleOutput(const Outputs& outputs, std::size_t index);

  /// For a task with one class for each sample.
  int predicted_class(const Samples& samples) const;
  /// For a task with several labels.
  bool predicts(std::size_t label) const;

  int row;
  std::span<const double> values, thresholds;
};

/// The scores that rank samples: the log-odds if they were stored, else the probabilities.
inline const std::vector<double>& ranking_scores(const Outputs& outputs) {
  return outputs.log_odds.empty() ? outputs.values : outputs.log_odds;
}

/// An input column of a table. The cache holds its numbers, or indices into `categories`, and NaN for an
/// empty cell.
struct Feature {
  std::string name;
  std::vector<std::string> categories;  // in natural order; empty for a column of numbers
};

/// Columns that a network gets beside each image.
struct Covariates {
  std::vector<Feature> features;
  std::filesystem::path cache;  // with a row for each sample

  bool empty() const { return features.empty(); }
};

/// A column of the user's table, as text.
struct Column {
  std::string name;
  std::vector<std::string> cells;
};

}  // namespace cleanfold::tasks
