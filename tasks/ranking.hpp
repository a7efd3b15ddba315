#pragma once

#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold {

/// A sample, seen from one class or label.
struct Ranked {
  double score;
  int index;  // into Outputs::rows
  bool positive;
};

/// Whether the sample in `row` is of the class, or has the label.
bool belongs_to(const Samples& samples, int row, int label);

/// Whether that is known.
bool is_known(const Samples& samples, int row, int label);

/// The samples of a classification or a multilabel task of which it is known, the most probable for `label`
/// first.
std::vector<Ranked> rank_for(const Samples& samples, const Outputs& outputs, int label);

/// The samples with one score, which pass a threshold together, and those above them.
struct Threshold {
  double hits = 0;          // positives at or above it
  double false_alarms = 0;  // negatives at or above it
};

/// One for each distinct score, the highest first.
std::vector<Threshold> thresholds_of(const std::vector<Ranked>& ranking);

}  // namespace cleanfold
