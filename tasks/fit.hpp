#pragma once

#include "tasks/task.hpp"

// Whether a network that has learnt something is overfitted, undertrained, or cut at the wrong threshold.
namespace cleanfold::tasks {

/// A fold with a lower AUC may well rank by chance.
inline constexpr double telling_auc = 0.6;

/// The mean of each class, label or target over `rows`: the best prediction that ignores the input.
std::vector<double> constant_prediction(const Samples& samples, std::span<const int> rows);

/// The mean loss on `scored` of the constant_prediction() from `known`. NaN for masks.
double baseline_loss(const Samples& samples, std::span<const int> known, std::span<const int> scored);

/// Whether some class, or one of the two values of some label, has less than 70% of an even share of `rows`.
bool has_rare_class(const Samples& samples, std::span<const int> rows);

/// Flags for a held-out loss that is worse than the baseline_loss(), for plain undertraining, and for a rare
/// class that the default threshold misses. `metrics` are the scores of `held_out`.
std::vector<Flag> check_fit(const Samples& samples, const LearningCurve& curve, const Outputs& held_out,
                            const std::vector<Metric>& metrics);

}  // namespace cleanfold::tasks
