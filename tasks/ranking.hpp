#pragma once

#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold::tasks {

/// A sample's score and truth for one class or label.
struct Ranked {
  double score;
  int index;  // into Outputs::rows
  bool positive;
};

/// Whether the sample in `row` has this class or label.
bool belongs_to(const Samples& samples, int row, int label);

/// Whether the truth of belongs_to() is known for this sample.
bool is_known(const Samples& samples, int row, int label);

/// The samples whose truth for `label` is known, by descending probability of `label`. For classification and
/// multilabel tasks.
std::vector<Ranked> rank_for(const Samples& samples, const Outputs& outputs, int label);

/// The counts at one score threshold. Samples with equal scores pass a threshold together.
struct Threshold {
  double true_positives = 0;   // positives with score >= threshold
  double false_positives = 0;  // negatives with score >= threshold
};

/// One threshold for each distinct score, in descending order.
std::vector<Threshold> thresholds_of(const std::vector<Ranked>& ranking);

}  // namespace cleanfold::tasks
