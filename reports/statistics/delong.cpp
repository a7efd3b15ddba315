#include "reports/statistics/delong.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "reports/statistics/moments.hpp"

namespace cleanfold::reports {
namespace {

// DeLong's placement values: for each sample, the fraction of the other class that it is ranked correctly
// against.
std::vector<double> placements(const std::vector<tasks::Ranked>& ranking) {
  const std::vector<tasks::Threshold> thresholds = tasks::thresholds_of(ranking);
  std::vector<double> shares(ranking.size());
  tasks::Threshold above;
  std::size_t next = 0;
  for (const tasks::Threshold& at : thresholds) {
    for (; next < static_cast<std::size_t>(at.true_positives + at.false_positives); ++next) {
      shares[ranking[next].index] =
          ranking[next].positive
              ? 1 - (above.false_positives + at.false_positives) / 2 / thresholds.back().false_positives
              : (above.true_positives + at.true_positives) / 2 / thresholds.back().true_positives;
    }
    above = at;
  }
  return shares;
}

}  // namespace

DeLong delong_test(const std::vector<tasks::Ranked>& a, const std::vector<tasks::Ranked>& b) {
  const std::vector<double> in_a = placements(a);
  const std::vector<double> in_b = placements(b);
  std::array<std::vector<double>, 2> differences;  // of the negatives, and of the positives
  std::vector<double> positives_a;
  std::vector<double> positives_b;
  for (const tasks::Ranked& sample : a) {
    differences.at(sample.positive ? 1 : 0).push_back(in_a[sample.index] - in_b[sample.index]);
    if (!sample.positive) continue;
    positives_a.push_back(in_a[sample.index]);
    positives_b.push_back(in_b[sample.index]);
  }
  double variance = 0;
  for (const std::vector<double>& side : differences)
    variance += moments_of(side).variance / static_cast<double>(side.size());
  const double auc_a = moments_of(positives_a).mean;
  const double auc_b = moments_of(positives_b).mean;
  const double z = variance > 1e-24 ? (auc_a - auc_b) / std::sqrt(variance) : NAN;
  return {auc_a, auc_b, z, std::erfc(std::abs(z) / std::numbers::sqrt2)};
}

}  // namespace cleanfold::reports
