#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "folds/scoring.hpp"
#include "records/test_results.hpp"

namespace cleanfold::reports {

using tasks::is_group_metric;

/// A metric on the pooled predictions, and on each bootstrap resample of them.
struct Resampled {
  double value;               // NaN if undefined; the same holds for `draws`
  std::vector<double> draws;  // one for each resample
  int units;                  // the number of groups, or of samples if there are no groups
};

/// Resamples whole groups with replacement, or samples if there are no groups. For each resample, the metric
/// is computed on each repeat's predictions and averaged over the repeats. The resamples depend only on the
/// seed and the rows, so two arms with the same rows get paired resamples.
Resampled bootstrap(const tasks::Samples& samples, const std::vector<tasks::Outputs>& repeats,
                    const std::string& metric, int resamples, std::int64_t seed);

/// For several metrics on the same resamples. Either all or none of them are `group_` metrics.
std::vector<Resampled> bootstrap_each(const tasks::Samples& samples,
                                      const std::vector<tasks::Outputs>& repeats,
                                      const std::vector<std::string>& metrics, int resamples,
                                      std::int64_t seed);

/// 2,000 resamples, or as few as 200 for a large run, so that the bootstrap does not delay the run's end.
int affordable_resamples(const tasks::Samples& samples, std::size_t repeats, const std::string& metric);

/// The 2.5th and 97.5th percentiles of the defined draws. Empty unless most draws are defined.
std::optional<records::Interval> percentile_interval(std::vector<double> draws);
/// percentile_interval() of the draws. Empty if the value is undefined, or if there was only one unit.
std::optional<records::Interval> interval_of(const Resampled& resampled);

}  // namespace cleanfold::reports
