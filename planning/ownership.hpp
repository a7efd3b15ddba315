#pragma once

#include "base/paths.hpp"
#include "planning/plan.hpp"

// What in a run directory is not this experiment's to take.

namespace cleanfold {

/// The user's experiment file, also in a job that reads a frozen copy of it. Empty for the run's own
/// experiment.toml, which speaks for every arm.
fs::path experiment_file(const RunOptions& options);

/// Gives the plan's arms to its experiment file, unless one that still exists has begun them.
void claim_arms(RunRecord& record, const Plan& plan, const RunOptions& options);

/// Throws InputError if the folder of an arm that is new, or a new run's own names, are taken.
void refuse_taken_names(const std::optional<RunRecord>& earlier, const Plan& plan);

/// Throws InputError if one of these folds was begun by another experiment file that still exists.
void refuse_others_work(const RunRecord& earlier, const std::vector<FoldKey>& folds,
                        const RunOptions& options);

/// Every file that the plan or an arm of `record` reads.
FileSet input_files(const Plan& plan, const RunRecord& record);

}  // namespace cleanfold
