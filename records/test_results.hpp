#pragma once

#include <set>

#include "records/run_record.hpp"

namespace cleanfold::records {

/// The two ends of a 95% interval.
using Interval = std::array<double, 2>;

/// ARM/test.json: the scores of an arm's ensemble on data.test.
struct TestScores {
  std::size_t samples = 0;
  std::size_t labelled = 0;
  std::size_t folds = 0;  // in the ensemble
  std::vector<tasks::Metric> metrics;
  std::map<std::string, Interval> intervals;  // only for metrics that have an interval
  // Test samples that the folds trained on, directly or through their group.
  std::vector<std::string> trained_on;
  std::string folds_hash;                // see hash_of_folds()
  std::vector<std::string> data_hashes;  // hashes of data.test, as each fold reads it

  friend void to_json(Json& json, const TestScores& value);
  friend void from_json(const Json& json, TestScores& value);
};

/// Nothing if the file is missing or, with a warning, damaged.
std::optional<TestScores> read_test_scores(const RunRecord& run, const std::string& arm);

/// A hash of the arm's fold results, which changes whenever a fold is trained again. Empty unless all folds
/// have ended and at least one is done.
std::string hash_of_folds(const RunRecord& run, const std::string& arm);

/// Whether data.test was scored with the arm's present folds.
bool is_scored(const RunRecord& run, const std::string& arm);

/// Removes the arm's results on data.test.
void drop_test(const RunRecord& run, const std::string& arm);

/// Whether some arm has ended all its folds, but has not yet scored data.test with them.
bool test_data_waits(const RunRecord& run);

/// Removes an arm's results on data.test unless they come from its current folds and from data whose hash is
/// in `data_hashes`. The caller must hold the run's lease.
void drop_stale_tests(const RunRecord& run, const std::set<std::string>& data_hashes);

}  // namespace cleanfold::records
