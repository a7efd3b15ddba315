#include "reports/comparison.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/numbers.hpp"
#include "reports/statistics/moments.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold::reports {
namespace {

constexpr double significance = 0.05;

bool is_altered(const FoldSummary& fold) {
  return fold.amended || fold.health.recovered;
}

// The paired differences of the folds, as the corrected t-test sees them.
struct Spread {
  double variance, folds;
  double overlap;  // held-out samples for each training sample

  double error() const { return std::sqrt(variance * (1 / folds + overlap)); }
  boost::math::students_t distribution() const { return {folds - 1}; }
  // Holm's first test is at the level divided by the number of pairs.
  double smallest_gap(double pairs) const {
    return error() *
           (quantile(complement(distribution(), significance / 2 / pairs)) + quantile(distribution(), 0.8));
  }
};

Power power_of(const Spread& spread, int repeats, double pairs) {
  constexpr int factor = 4;
  const auto with_times_the_folds = [&](double times) {
    return Spread{spread.variance, times * spread.folds, spread.overlap}.smallest_gap(pairs);
  };
  return {spread.smallest_gap(pairs), factor * repeats, with_times_the_folds(factor),
          with_times_the_folds(1e6)};
}

// Under a flat prior, the true difference has the test's own t distribution (Corani and Benavoli).
Equivalence equivalence_of(const Spread& spread, double advantage, double margin) {
  const double worse = cdf(spread.distribution(), (-margin - advantage) / spread.error());
  const double better = cdf(complement(spread.distribution(), (margin - advantage) / spread.error()));
  return {margin, better, 1 - better - worse, worse};
}

// A fold's held-out samples, as a share of all. An arm with bags counts those.
double held_out_share(const FoldSummary& fold, const ArmSummary& arm, const Summary& summary) {
  return static_cast<double>(fold.training.value().samples.held_out) /
         static_cast<double>(arm.has_bags ? summary.groups.value() : summary.samples);
}

Comparison paired_test(const ArmSummary& a, const ArmSummary& b, const Summary& summary, double pairs) {
  Comparison test{.a = a.name, .b = b.name, .metric = summary.primary_metric, .folds = a.folds.size()};
  std::vector<double> differences;
  std::set<int> repeats;
  double held_out = 0;
  double trained_on = 0;
  for (std::size_t i = 0; i < a.folds.size(); ++i) {
    const double difference =
        tasks::value_of(a.folds[i].metrics, test.metric) - tasks::value_of(b.folds[i].metrics, test.metric);
    if (std::isnan(difference)) continue;
    differences.push_back(difference);
    repeats.insert(a.folds[i].key.repeat);
    // The training size counts all samples that are not held out, so it is the same for both arms whatever
    // fraction each uses.
    held_out += held_out_share(a.folds[i], a, summary);
    trained_on += 1 - held_out_share(a.folds[i], a, summary);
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
  const Spread spread{variance, static_cast<double>(differences.size()), held_out / trained_on};
  const double half_width = spread.error() * quantile(complement(spread.distribution(), significance / 2));
  test.ci95 = records::Interval{mean - half_width, mean + half_width};
  test.p = 2 * cdf(complement(spread.distribution(), std::abs(mean) / spread.error()));
  test.power = power_of(spread, static_cast<int>(repeats.size()), pairs);
  if (summary.margin)
    test.equivalence =
        equivalence_of(spread, tasks::lower_is_better(test.metric) ? -mean : mean, *summary.margin);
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
  const auto arms = static_cast<double>(summary.arms.size());
  const double pairs = summary.reference ? arms - 1 : arms * (arms - 1) / 2;
  std::vector<Comparison> comparisons;
  for (const ArmSummary& a : summary.arms) {
    for (const ArmSummary& b : summary.arms) {
      if (summary.reference ? b.name == summary.reference && &a != &b : &b < &a)
        comparisons.push_back(paired_test(a, b, summary, pairs));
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
  if (const auto& odds = comparison.equivalence; odds && odds->equivalent >= 1 - significance)
    return fmt::format("{} and {} are equivalent within {}", a, b, odds->margin);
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

std::string outlook_of(const Comparison& comparison) {
  std::vector<std::string> sentences;
  if (const auto& power = comparison.power; power && !is_significant(comparison)) {
    const double gap = std::abs(comparison.difference);
    sentences.push_back(fmt::format(
        "The smallest true gap that this run finds four times in five is {}. With folds.repeats = {} it "
        "would be {}, and never below {}, so repeats {}.",
        tasks::format_score(power->smallest_gap), power->more_repeats,
        tasks::format_score(power->with_more_repeats), tasks::format_score(power->with_endless_repeats),
        gap >= power->with_more_repeats ? "would help to show a gap of the size seen"
        : gap >= power->with_endless_repeats
            ? "would help a little, and more data would help more"
            : "are unlikely to show a gap of the size seen; that takes more data"));
  }
  if (const auto& odds = comparison.equivalence) {
    sentences.push_back(
        fmt::format("With a margin of {}, the probability is {:.0f}% that they are equivalent, {:.0f}% that "
                    "{} is better, and {:.0f}% that {} is.",
                    odds->margin, 100 * odds->equivalent, 100 * odds->a_better, comparison.a,
                    100 * odds->b_better, comparison.b));
  }
  if (const auto& test = comparison.test; test && std::isfinite(test->difference.value)) {
    const Estimate estimate = format_estimate(test->difference.value, test->difference.ci95, true);
    sentences.push_back(fmt::format("On data.test, their ensembles differ by {} (95% interval {}), p = {}.",
                                    estimate.value, estimate.interval, format_p(test->p)));
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string describe_comparison(const Comparison& comparison) {
  return verdict_of(comparison) + ": " + evidence_of(comparison);
}

}  // namespace cleanfold::reports
