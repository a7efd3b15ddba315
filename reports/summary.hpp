#pragma once

#include "records/test_results.hpp"

namespace cleanfold {

// The content of summary.json. A number that is not defined is NaN.

struct FoldSummary : FoldResult {
  /// If it ran with --amend: how its settings differ from its arm's.
  std::optional<std::vector<Difference>> amended;
};

/// One metric over the folds of an arm.
struct MetricSummary {
  std::string name;
  double mean = NAN, std = NAN;
  std::size_t folds = 0;                 // that have a value
  std::optional<std::string> undefined;  // why the last of the others has none
};

/// The primary metric, or its difference, on the pooled predictions.
struct OutOfFold {
  double value = NAN;
  std::optional<Interval> ci95;
  std::size_t folds = 0;
  int units = 0;  // the groups, or samples, that the bootstrap draws
};

struct ArmSummary {
  std::string name;
  std::vector<MetricSummary> metrics;
  std::vector<FoldSummary> folds;  // by repeat and fold; all arms have as many
  std::optional<TestScores> test;
  std::optional<OutOfFold> out_of_fold;

  /// Null if no fold is done.
  const MetricSummary* find(const std::string& metric) const;
  /// With NaN for its figures in that case.
  MetricSummary figures_of(const std::string& metric) const;
};

struct DeLongSummary {
  std::string metric;
  double auc_a = NAN, auc_b = NAN, z = NAN, p = NAN;
  std::size_t samples = 0;
  bool independent = true;  // no two of them share a group or are copies
};

/// Arm `a` minus arm `b`, paired by fold.
struct Comparison {
  std::string a, b, metric;
  double difference = NAN;
  std::optional<Interval> ci95;
  double p = NAN, p_holm = NAN;
  std::size_t paired_folds = 0;
  std::size_t folds = 0;
  int altered_folds = 0;        // amended or recovered
  std::string undefined;        // why there is no test, if so
  bool different_data = false;  // see content_differs()
  std::optional<OutOfFold> out_of_fold;
  std::optional<DeLongSummary> delong;
};

/// A key whose value is not the same for all arms.
struct Variation {
  std::string key;
  std::vector<Json> values;  // one for each arm; null where it does not apply
};

struct ArmDifferences {
  std::vector<Variation> settings, environment;
  /// A sentence for each two runs whose samples are known to differ in content, or cannot be shown not to.
  std::vector<std::string> data;
};

struct Summary {
  std::string primary_metric;
  std::string task;
  bool graph = false;
  std::size_t samples = 0;
  std::optional<std::size_t> groups;
  std::vector<std::string> mixed_groups;  // whose samples differ in their labels
  std::vector<std::string> classes;
  std::optional<std::string> positive;
  std::vector<ArmSummary> arms;  // at least one
  std::optional<std::string> reference;
  std::vector<Comparison> comparisons;
  ArmDifferences differences;
  std::vector<std::string> environment_changes, warnings, leaks;
  std::vector<std::vector<std::string>> copies;  // the ids of each set
  int resamples = 0;                             // of the bootstrap, if there was one

  std::size_t folds_per_arm() const { return arms.front().folds.size(); }
  bool is_repeated() const { return arms.front().folds.back().key.repeat != 0; }

  friend void to_json(Json& json, const Summary& value);
};

}  // namespace cleanfold
