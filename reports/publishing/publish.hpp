#pragma once

#include "records/lease.hpp"
#include "reports/gathering/gather.hpp"

namespace cleanfold::reports {

/// Call when training begins. Writes each arm's predictions.csv and a summary.json without the bootstrap, and
/// removes the report, which is about to be out of date.
void begin_summary(const records::RunRecord& run);

/// Writes report.html and the TensorBoard files.
void write_report(const records::RunRecord& run, const Results& results);

/// Writes summary.json, each arm's tables, the doubted labels, report.html and the TensorBoard files, and
/// returns the summary.
Summary write_summary(const records::RunRecord& run);

/// Acquires the lease under which these files are rewritten. It is held only briefly.
records::Lease lease_run(const fs::path& folder);

}  // namespace cleanfold::reports
