#pragma once

#include <span>
#include <string>
#include <vector>

namespace cleanfold {

class Task;

/// The task of an experiment that names none.
const Task& default_task();

/// What is known of each sample apart from its values. All arms share it.
struct Samples {
  std::vector<std::string> ids;     // unique
  std::vector<std::string> groups;  // one for each sample, or empty if there are none
  std::vector<int> labels;          // if each sample has one class: indices into `classes`
  /// What the network has an output for: classes, labels or targets. Classes are at least two; those of
  /// masks start with the background, and others go by value or in natural order.
  std::vector<std::string> classes;
  int positive = -1;  // the class that is scored, in a classification of exactly two
  const Task* task = &default_task();
  /// For multilabel (0 or 1) and regression: classes.size() for each sample. All but one may be NaN: not
  /// known.
  std::vector<double> targets;
  /// In a graph the samples are the nodes that have a label, and the cache holds all nodes: this is the
  /// row of each sample there. Empty for other data, where the rows are the same.
  std::vector<int> nodes;
  /// For each sample, the first sample of its group, where spellings of one name count as one group. Empty
  /// if each group has one spelling.
  std::vector<int> first_of_group;
  /// For each sample, the first of the samples that are copies of one image. Empty if there are no copies.
  std::vector<int> first_copy;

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

/// What a network gave for some samples.
struct Outputs {
  std::vector<int> rows;  // into Samples
  /// values_per_sample() for each row: the probability of each class or label, or each target's value in its
  /// own units. For segmentation, three counts of positions on the original grid for each class, without
  /// the ignored ones: predicted and true, predicted, true.
  std::vector<double> values;
  std::vector<double> losses;  // one for each row
  /// The log-odds of each probability in `values`. They still rank samples whose probabilities have rounded
  /// to 0 or 1. Empty where the values are no probabilities, or were stored without them.
  std::vector<double> log_odds;
};

/// What samples are ranked by: the log-odds, or the probabilities where they were stored without them.
inline const std::vector<double>& ranking_scores(const Outputs& outputs) {
  return outputs.log_odds.empty() ? outputs.values : outputs.log_odds;
}

/// A column of a table that is trained on. The cache holds its numbers, or indices into `categories`, and
/// NaN for an empty cell.
struct Feature {
  std::string name;
  std::vector<std::string> categories;  // in natural order; empty for a column of numbers
};

/// A column of the user's table, as text.
struct Column {
  std::string name;
  std::vector<std::string> cells;
};

}  // namespace cleanfold
