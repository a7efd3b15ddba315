#pragma once

#include <functional>
#include <map>
#include <string>

#include "records/fold_files.hpp"

namespace cleanfold::slurm {

/// What each fold has safely on disk: its result, or the step of its newest checkpoint.
using Milestones = std::map<FoldKey, std::string>;

/// Of the folds that `includes` picks and that have any. A run that has not begun has none.
Milestones read_milestones(const fs::path& run, const std::function<bool(const FoldKey&)>& includes);

/// Whether a fold was settled or saved at another step. Saving the same step again is no progress.
bool made_progress(const Milestones& before, const Milestones& after);

}  // namespace cleanfold::slurm
