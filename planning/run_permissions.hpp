#pragma once

#include "records/run_record.hpp"

namespace cleanfold {

/// Closes the run's folders to those who cannot read its data. That hides the names of masks, which are the
/// samples' ids, and all that was written while the data was more readable. The run directory itself is left
/// alone, as it may be the user's own; the files at its top are written anew by every run.
void limit_run_folders(const RunRecord& run);

}  // namespace cleanfold
