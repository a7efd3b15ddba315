#include "reports/comparison.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/numbers.hpp"
#include "reports/statistics/moments.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold::reports {
namespace {

constexpr double significance = 0.05;

bool is_altered(const FoldSummary& fold) {
  return fold.amended || fold.health.recovered;
}

Comparison paired_test(const ArmSummary& a, const ArmSummary& b, const Summary& summary) {
  Comparison test{.a = a.name, .b = b.name, .metric = summary.primary_metric, .folds = a.folds.size()};
  std::vector<double> differences;
  double held_out = 0;
  double trained_on = 0;
  for (std::size_t i = 0; i < a.folds.size(); ++i) {
    const double difference =
        tasks::value_of(a.folds[i].metrics, test.metric) - tasks::value_of(b.folds[i].metrics, test.metric);
    if (std::isnan(difference)) continue;
    differences.push_back(difference);
    // The training size counts all samples that are not held out, so it is the same for both arms whatever
    // fraction each uses.
    const std::size_t size = a.folds[i].training.value().samples.held_out;
    held_out += static_cast<double>(size);
    trained_on += static_cast<double>(summary.samples - size);
    if (is_altered(a.folds[i]) || is_altered(b.folds[i])) ++test.altered_folds;
  }
  const auto [mean, variance] = moments_of(differences);
  test.difference = mean;
  test.paired_folds = differences.size();
  // Identical differences, which coarse scores can give, do not estimate the variance.
  if (differences.size() < 2 || variance < 1e-24) {
    test.undefined = differences.size() < 2 ? "fewer than two folds have a score in both arms"
                                            : "the difference is the same in every fold";
    return test;
  }
  const auto count = static_cast<double>(differences.size());
  const double error = std::sqrt(variance * (1 / count + held_out / trained_on));
  const boost::math::students_t distribution(count - 1);
  const double margin = error * quantile(complement(distribution, significance / 2));
  test.ci95 = records::Interval{mean - margin, mean + margin};
  test.p = 2 * cdf(complement(distribution, std::abs(mean) / error));
  return test;
}

void add_holm(std::vector<Comparison>& comparisons) {
  std::vector<Comparison*> tested;
  for (Comparison& comparison : comparisons) {
    if (comparison.undefined.empty()) tested.push_back(&comparison);
  }
  std::ranges::sort(tested, {}, &Comparison::p);
  double adjusted = 0;
  for (std::size_t i = 0; i < tested.size(); ++i) {
    adjusted = std::max(adjusted, static_cast<double>(tested.size() - i) * tested[i]->p);
    tested[i]->p_holm = std::min(adjusted, 1.0);
  }
}

}  // namespace

std::optional<std::string> reference_arm(const Summary& summary,
                                         const std::vector<ComparedArm>& compared_arms) {
  if (compared_arms.size() < 2) return std::nullopt;
  if (const auto chosen = std::ranges::find_if(compared_arms, &ComparedArm::is_reference);
      chosen != compared_arms.end())
    return chosen->name;
  if (compared_arms.size() <= few_arms) return std::nullopt;
  for (const ArmSummary& arm : summary.arms) {
    if (arm.figures_of(summary.primary_metric).folds >= 2) return arm.name;
  }
  return compared_arms.front().name;
}

std::vector<Comparison> compare_arms(const Summary& summary) {
  std::vector<Comparison> comparisons;
  for (const ArmSummary& a : summary.arms) {
    for (const ArmSummary& b : summary.arms) {
      if (summary.reference ? b.name == summary.reference && &a != &b : &b < &a)
        comparisons.push_back(paired_test(a, b, summary));
    }
  }
  add_holm(comparisons);
  return comparisons;
}

bool is_significant(const Comparison& comparison) {
  return comparison.p_holm < significance;
}

std::string verdict_of(const Comparison& comparison) {
  const std::string& a = comparison.a;
  const std::string& b = comparison.b;
  if (!comparison.undefined.empty()) return fmt::format("{} against {} cannot be tested", a, b);
  if (!is_significant(comparison))
    return fmt::format("{} and {} are not distinguishable with this many folds", a, b);
  const bool better = (comparison.difference < 0) == tasks::lower_is_better(comparison.metric);
  return fmt::format("{} is {} than {}", a, better ? "better" : "worse", b);
}

std::string evidence_of(const Comparison& comparison) {
  if (!comparison.undefined.empty()) return comparison.undefined + '.';
  const Estimate estimate = format_estimate(comparison.difference, comparison.ci95, true);
  const std::size_t count = comparison.paired_folds;
  const std::size_t folds = comparison.folds;
  const int altered = comparison.altered_folds;
  return fmt::format("{} {} ({}95% interval {}), p = {}{}, over {}{} folds{}{}.", comparison.metric,
                     estimate.value, comparison.p == comparison.p_holm ? "" : "uncorrected ",
                     estimate.interval, format_p(comparison.p_holm),
                     comparison.p == comparison.p_holm ? "" : " after Holm's correction",
                     count == folds ? "" : fmt::format("{} of ", count), folds,
                     altered == 0 ? "" : fmt::format(", {} of them amended or recovered", altered),
                     comparison.different_data ? ", but on data whose content differs" : "");
}

std::string describe_comparison(const Comparison& comparison) {
  return verdict_of(comparison) + ": " + evidence_of(comparison);
}

}  // namespace cleanfold::reports
