#pragma once

#include <set>

#include "records/run_record.hpp"

namespace cleanfold {

/// Changes whenever a fold of the arm ends anew. Empty unless all have ended and one is done.
std::string hash_of_folds(const RunRecord& run, const std::string& arm);

/// Whether data.test was scored with the arm's present folds.
bool is_scored(const RunRecord& run, const std::string& arm);

/// Removes the arm's results on data.test.
void drop_test(const RunRecord& run, const std::string& arm);

/// Whether an arm's folds have all ended and data.test is not yet scored with them.
bool test_data_waits(const RunRecord& run);

/// Removes each arm's results on data.test unless they are those of its present folds on data with one of
/// these hashes. The caller holds the run's lease.
void drop_stale_tests(const RunRecord& run, const std::set<std::string>& data_hashes);

}  // namespace cleanfold
