#pragma once

#include <functional>
#include <map>
#include <string>

#include "records/fold_files.hpp"

namespace cleanfold::slurm {

/// Each fold's progress on disk: its result, or the step of its newest checkpoint.
using Milestones = std::map<records::FoldKey, std::string>;

/// The milestones of the folds that `includes` accepts. A fold or a run that has saved nothing has none.
Milestones read_milestones(const fs::path& run, const std::function<bool(const records::FoldKey&)>& includes);

/// Whether a fold has a new result or a checkpoint at another step. Saving a step again is no progress.
bool made_progress(const Milestones& before, const Milestones& after);

}  // namespace cleanfold::slurm
