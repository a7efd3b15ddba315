#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "folds/scoring.hpp"

namespace cleanfold {

inline bool is_group_metric(const std::string& metric) {
  return metric.starts_with("group_");
}

/// A metric of pooled predictions, and of resamples of them.
struct Resampled {
  double value;               // NaN where it is undefined, like each of `draws`
  std::vector<double> draws;  // one for each resample
  int units;                  // how many groups, or samples without groups, were drawn from
};

/// Draws whole groups with replacement, or samples if there are no groups. The metric is that of each
/// repeat's predictions, averaged over the repeats under one draw. The draws follow from the seed and the
/// rows alone, so those of two arms with the same rows are paired.
Resampled bootstrap(const Samples& samples, const std::vector<Outputs>& repeats, const std::string& metric,
                    int resamples, std::int64_t seed);

/// 2,000, or as few as 200 for a large run, whose end the bootstrap would otherwise hold up.
int affordable_resamples(const Samples& samples, std::size_t repeats, const std::string& metric);

/// The 2.5th and 97.5th percentiles of the draws that are defined; nothing unless most of them are.
std::optional<std::array<double, 2>> percentile_interval(std::vector<double> draws);
/// That of its draws; nothing if the value is undefined, or there was only one unit to draw.
std::optional<std::array<double, 2>> interval_of(const Resampled& resampled);

}  // namespace cleanfold
