#pragma once

#include "records/lease.hpp"
#include "reports/gather.hpp"

namespace cleanfold {

/// As training begins: writes each arm's predictions.csv and a summary.json without the bootstrap, and
/// removes the report, which is about to be out of date.
void begin_summary(const RunRecord& run);

/// Writes report.html and the TensorBoard files.
void write_report(const RunRecord& run, const Results& results);

/// Writes summary.json, each arm's predictions.csv, report.html and the TensorBoard files, and returns the
/// summary.
Summary write_summary(const RunRecord& run);

/// The lease under which all of these are rewritten. It is held for moments.
Lease lease_run(const fs::path& folder);

}  // namespace cleanfold
