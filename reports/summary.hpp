#pragma once

#include "folds/records/lease.hpp"
#include "folds/records/run_record.hpp"

namespace cleanfold {

/// The content of summary.json, from what the folds have written so far. Changes nothing.
Json summarize(const RunRecord& run);

/// Writes summary.json and each arm's predictions.csv, and returns the summary.
Json write_summary(const RunRecord& run);

/// The lease under which the files at the top of a run directory are rewritten. It is held for moments.
Lease lease_run(const fs::path& folder);

}  // namespace cleanfold
