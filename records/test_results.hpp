#pragma once

#include <set>

#include "records/outputs.hpp"
#include "records/run_record.hpp"

namespace cleanfold::records {

/// The two ends of a 95% interval.
using Interval = std::array<double, 2>;

/// What predicts new data: the ensemble of an arm's folds, or its final model.
struct Predictor {
  std::string arm;
  bool final = false;

  /// Its folds, done or not, or its final model.
  std::vector<FoldKey> members(const RunRecord& run) const;
  TestFiles test_files(const RunRecord& run) const;
};

/// Each arm's ensemble and, with folds.final, its final model.
std::vector<Predictor> predictors_of(const RunRecord& run);

/// test.json: a predictor's scores on data.test.
struct TestScores {
  std::size_t samples = 0;
  std::size_t labelled = 0;
  std::size_t folds = 0;  // in the ensemble
  std::vector<tasks::Metric> metrics;
  std::map<std::string, Interval> intervals;  // only for metrics that have an interval
  std::vector<double> thresholds;             // as in FoldResult
  // Test samples that the folds trained on, directly or through their group.
  std::vector<std::string> trained_on;
  std::string folds_hash;                // see hash_of_folds()
  std::vector<std::string> data_hashes;  // hashes of data.test, as each fold reads it

  friend void to_json(Json& json, const TestScores& value);
  friend void from_json(const Json& json, TestScores& value);
};

/// Nothing if the file is missing or, with a warning, damaged.
std::optional<TestScores> read_test_scores(const RunRecord& run, const Predictor& predictor);

/// A predictor's outputs for the samples of data.test that have labels, from which arms are compared.
struct TestOutputs {
  tasks::Samples samples;  // their ids are not stored
  tasks::Outputs outputs;
};

Json test_outputs_to_json(const TestOutputs& test);
/// Nothing if the predictor has no scores, or has them from a run format before 6.
std::optional<TestOutputs> read_test_outputs(const RunRecord& run, const Predictor& predictor);

/// A hash of its members' results, which changes whenever one is trained again. Empty unless all have
/// ended and at least one is done.
std::string hash_of_folds(const RunRecord& run, const Predictor& predictor);

/// Whether data.test was scored with the predictor's present members.
bool is_scored(const RunRecord& run, const Predictor& predictor);

/// Removes the predictor's results on data.test.
void drop_test(const RunRecord& run, const Predictor& predictor);

/// Whether all members of some predictor have ended, but have not yet scored data.test.
bool test_data_waits(const RunRecord& run);

/// Removes a predictor's results on data.test unless they come from its current members and from data whose
/// hash is in `data_hashes`. The caller must hold the run's lease.
void drop_stale_tests(const RunRecord& run, const std::set<std::string>& data_hashes);

}  // namespace cleanfold::records
