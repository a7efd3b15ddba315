#pragma once

#include "records/run_record.hpp"

namespace cleanfold::planning {

/// Removes access to the run's folders from users who cannot read its data. This hides the mask file names,
/// which are sample ids, and files written while the data had wider permissions. The run directory itself is
/// not changed, because it may be the user's own; every run rewrites its top-level files anyway.
void limit_run_folders(const records::RunRecord& run);

}  // namespace cleanfold::planning
