#pragma once

#include "records/run_record.hpp"

namespace cleanfold {

/// Writes an event file into the folder of each fold that has begun, which makes the fold one run to
/// `tensorboard --logdir RUN`. A file is made anew from metrics.jsonl and result.json, never appended to, so
/// no resumed or repeated epoch is in it twice. TensorBoard's step is the epoch.
void write_event_files(const RunRecord& run);

}  // namespace cleanfold
