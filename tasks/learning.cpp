#include "tasks/learning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cleanfold::tasks {
namespace {

std::vector<double> class_counts(const std::vector<int>& labels, int classes) {
  std::vector<double> counts(classes);
  for (const int label : labels) ++counts[label];
  return counts;
}

double majority_share(const std::vector<int>& labels, int classes) {
  return std::ranges::max(class_counts(labels, classes)) / static_cast<double>(labels.size());
}

// The margin is two standard errors, because guessing beats the majority class half of the time.
bool clearly_above(double accuracy, double share, std::size_t count) {
  const double margin = 2 * std::sqrt(share * (1 - share) / static_cast<double>(count));
  return accuracy > share + std::min(margin, (1 - share) / 2);
}

}  // namespace

Flag learnt_nothing(std::string_view symptom) {
  return {"never_beats_majority",
          fmt::format("{}; check the labels, train.lr and the length of training", symptom)};
}

std::optional<Flag> check_against_majority(const std::vector<double>& train_accuracies,
                                           const std::vector<int>& train_labels,
                                           const Predictions& held_out) {
  const double share = majority_share(train_labels, held_out.classes);
  if (train_accuracies.empty() || clearly_above(train_accuracies.back(), share, train_labels.size())) {
    return std::nullopt;
  }

  // With class weights, a useful network may have low plain accuracy, so balanced accuracy is checked too.
  const std::vector<double> counts = class_counts(held_out.labels, held_out.classes);
  const auto present = static_cast<double>(std::ranges::count_if(counts, [](double n) { return n > 0; }));
  double balanced = 0;
  double variance = 0;
  for (std::size_t i = 0; i < held_out.labels.size(); ++i) {
    const double weight = 1 / (counts[held_out.labels[i]] * present);
    if (held_out.predicted(i) == held_out.labels[i]) balanced += weight;
    variance += weight * weight;
  }
  if (clearly_above(balanced, 1 / present, static_cast<std::size_t>(1 / variance))) return std::nullopt;
  const double best = std::ranges::max(train_accuracies);
  if (clearly_above(best, share, train_labels.size()) && best > train_accuracies.back() + 0.1) {
    return Flag{"collapsed",
                fmt::format("its training accuracy reached {:.0f}% and fell back to the majority class's "
                            "{:.0f}%; lower train.lr, or set train.clip_norm",
                            100 * best, 100 * share)};
  }
  if (clearly_above(best, share, train_labels.size())) return std::nullopt;
  return Flag{
      "never_beats_majority",
      fmt::format("it never clearly beat the majority class, which is {:.0f}% of the training part "
                  "(best training accuracy {:.0f}%); check the labels, train.lr and the length of training",
                  100 * share, 100 * best)};
}

}  // namespace cleanfold::tasks
