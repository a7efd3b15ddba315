#pragma once

#include <string>
#include <vector>

namespace cleanfold {

enum class Task { classification, multilabel, regression, segmentation };

/// From the value of data.task.
inline Task task_named(const std::string& name) {
  if (name == "multilabel") return Task::multilabel;
  if (name == "regression") return Task::regression;
  return name == "segmentation" ? Task::segmentation : Task::classification;
}

/// What is known of each sample apart from its values. All arms share it.
struct Samples {
  std::vector<std::string> ids;     // unique
  std::vector<std::string> groups;  // one for each sample, or empty if there are none
  std::vector<int> labels;          // for classification alone: indices into `classes`
  /// What the network has an output for: classes, labels or targets. Classes are at least two; those of
  /// masks start with the background, and others go by value or in natural order.
  std::vector<std::string> classes;
  int positive = -1;  // the class that is scored, in a classification of exactly two
  Task task = Task::classification;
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
};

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
