#pragma once

#include "records/run_record.hpp"

namespace cleanfold::reports {

/// Writes an event file into the folder of each fold that has begun, so `tensorboard --logdir RUN` shows each
/// fold as a run. The file is rebuilt from metrics.jsonl and result.json, never appended to, so a resumed or
/// repeated epoch appears once. TensorBoard's step is the epoch.
void write_event_files(const records::RunRecord& run);

}  // namespace cleanfold::reports
