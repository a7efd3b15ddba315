#pragma once

#include <algorithm>
#include <functional>

#include "records/test_results.hpp"
#include "tasks/calibration.hpp"
#include "tasks/segmentation.hpp"

namespace cleanfold::reports {

// The content of summary.json. A number that is not defined is NaN.

struct FoldSummary : records::FoldResult {
  /// If the fold ran with --amend: how its settings differ from its arm's.
  std::optional<std::vector<settings::Difference>> amended;
};

/// One metric over the folds of an arm.
struct MetricSummary {
  std::string name;
  double mean = NAN, std = NAN;
  std::size_t folds = 0;                 // how many folds have a value
  std::optional<std::string> undefined;  // the reason from the last fold without a value
};

/// The primary metric, or its difference, on the pooled predictions.
struct OutOfFold {
  double value = NAN;
  std::optional<records::Interval> ci95;
  std::size_t folds = 0;
  int units = 0;  // how many groups, or samples, the bootstrap draws from
};

/// A metric on the pooled predictions.
struct PooledMetric {
  std::string name;
  double value = NAN;
  std::optional<records::Interval> ci95;
};

/// A subgroup is small with fewer groups or samples than this, or with fewer than `few_of_a_class` of one of
/// the two classes that it has.
inline constexpr int few_in_a_subgroup = 30;
inline constexpr int few_of_a_class = 10;

/// The pooled predictions of the samples with one level of an Attribute.
struct Subgroup {
  std::string level;
  std::size_t samples = 0;
  int units = 0;
  bool is_small = false;
  std::vector<PooledMetric> metrics;  // the primary one; with a threshold, then sensitivity and specificity
  /// For a level with only one of two classes: the primary metric with all samples of the other class added.
  std::optional<PooledMetric> against_other_class;
};

struct Breakdown {
  std::string attribute;
  std::vector<Subgroup> subgroups;
};

struct ArmSummary {
  std::string name;
  std::vector<MetricSummary> metrics;
  std::vector<FoldSummary> folds;  // by repeat and fold; the same number in all arms
  std::optional<records::TestScores> test;
  std::optional<OutOfFold> out_of_fold;
  std::optional<tasks::EmptyMasks> empty_masks;  // over all held-out cases, if the task has masks
  std::vector<PooledMetric> pooled;              // every metric
  std::vector<Breakdown> breakdowns;             // by metrics.by
  std::vector<tasks::NetBenefit> decision_curve;
  std::optional<settings::ThresholdRule> threshold;  // if the task has one
  bool has_bags = false;
  // With folds.final. Neither enters the metrics or a comparison.
  std::optional<FoldSummary> final_model;
  std::optional<records::TestScores> final_test;

  /// The folds, and then the final model if there is one.
  std::vector<std::reference_wrapper<const FoldSummary>> folds_with_final() const;
  /// Null if no fold is done.
  const MetricSummary* find(const std::string& metric) const;
  /// Like find(), but returns NaN figures if no fold is done.
  MetricSummary figures_of(const std::string& metric) const;
};

struct DeLongSummary {
  std::string metric;
  double auc_a = NAN, auc_b = NAN, z = NAN, p = NAN;
  std::size_t samples = 0;
  bool independent = true;  // no two samples share a group or are copies
};

/// The difference of two arms' ensembles on data.test.
struct TestComparison {
  OutOfFold difference;  // its `folds` are not used
  double p = NAN;        // from the bootstrap
  std::optional<DeLongSummary> delong;
};

/// The true differences that the corrected t-test finds four times in five.
struct Power {
  double smallest_gap = NAN;
  int more_repeats = 0;  // a value of folds.repeats, which would give the next
  double with_more_repeats = NAN;
  double with_endless_repeats = NAN;
};

/// The probabilities that the true difference is beyond metrics.margin on either side, or within it.
struct Equivalence {
  double margin = NAN, a_better = NAN, equivalent = NAN, b_better = NAN;
};

/// Arm `a` minus arm `b`, paired by fold.
struct Comparison {
  std::string a, b, metric;
  double difference = NAN;
  std::optional<records::Interval> ci95;
  double p = NAN, p_holm = NAN;
  std::size_t paired_folds = 0;
  std::size_t folds = 0;
  int altered_folds = 0;        // amended or recovered
  std::string undefined;        // the reason, if there is no test
  bool different_data = false;  // see content_differs()
  std::optional<OutOfFold> out_of_fold;
  std::optional<DeLongSummary> delong;
  std::optional<Power> power;
  std::optional<Equivalence> equivalence;
  std::optional<TestComparison> test;
};

/// An attribute that predicts the label by itself.
struct Shortcut {
  std::string attribute;
  bool is_of_files = false;
  std::string target;  // what it predicts best, in words
  double auc = NAN;
  std::vector<Breakdown> within;  // for each arm; empty for all but the strongest shortcuts
};

/// A sample whose label the held-out predictions contradict.
struct LabelError {
  int row = 0;
  std::string id, label, suggested;
  double probability = NAN;  // that the predictions give to `label`
};

struct Audit {
  std::size_t attributes = 0;            // how many were tried
  std::vector<Shortcut> shortcuts;       // the strongest first
  std::vector<std::string> judges;       // the arms whose predictions the labels were checked with
  std::vector<LabelError> label_errors;  // the most likely first
};

/// How many samples with one level of a column of metrics.by each fold of repeat 0 holds out.
struct CohortRow {
  std::string column, level;
  std::vector<int> counts;
};

/// A key whose value is not the same for all arms.
struct Variation {
  std::string key;
  std::vector<Json> values;  // one for each arm; null where it does not apply
};

struct ArmDifferences {
  std::vector<Variation> settings, environment;
  /// A sentence for each pair of runs whose samples differ in content, or cannot be shown to be equal.
  std::vector<std::string> data;
};

struct Summary {
  std::string primary_metric;
  std::string task;
  bool graph = false;
  std::size_t samples = 0;
  std::optional<std::size_t> groups;
  std::vector<std::string> mixed_groups;  // groups whose samples differ in their labels
  std::vector<std::string> classes;
  std::vector<std::string> regions;  // the names of scored_regions(), if the task has masks
  std::string distance_unit;         // likewise: of hd95, and of the tolerance of nsd
  std::optional<std::string> positive;
  std::vector<ArmSummary> arms;  // at least one
  std::optional<std::string> reference;
  std::vector<Comparison> comparisons;
  ArmDifferences differences;
  std::vector<std::string> environment_changes, warnings, leaks;
  std::vector<std::vector<std::string>> copies;  // the ids in each set of copies
  int resamples = 0;                             // 0 if there was no bootstrap
  int other_resamples = 0;                       // for the other metrics, and for subgroups
  tasks::GroupRules group_rules;
  std::optional<double> margin;
  std::vector<CohortRow> cohort;
  Audit audit;

  std::size_t folds_per_arm() const { return arms.front().folds.size(); }
  bool has_only_bags() const { return std::ranges::all_of(arms, &ArmSummary::has_bags); }
  bool counts_groups() const { return has_only_bags() || tasks::is_group_metric(primary_metric); }
  bool is_repeated() const { return arms.front().folds.back().key.repeat != 0; }

  friend void to_json(Json& json, const Summary& value);
};

}  // namespace cleanfold::reports
