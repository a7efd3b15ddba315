#pragma once

#include "base/paths.hpp"
#include "planning/plan.hpp"

// Checks that an experiment does not overwrite files of the user or of another experiment in a run directory.

namespace cleanfold::planning {

/// The user's original experiment file, even in a job that reads a frozen copy. Empty for the run's own
/// experiment.toml, which may change every arm.
fs::path experiment_file(const RunOptions& options);

/// Records this experiment file as the owner of the plan's arms, except arms started by another file that
/// still exists.
void claim_arms(records::RunRecord& record, const Plan& plan, const RunOptions& options);

/// Throws InputError if a new arm's folder, or a name that a new run writes, is already in use.
void refuse_taken_names(const std::optional<records::RunRecord>& earlier, const Plan& plan);

/// Throws InputError if one of these folds was begun by another experiment file that still exists.
void refuse_others_work(const records::RunRecord& earlier, const std::vector<records::FoldKey>& folds,
                        const RunOptions& options);

/// Every file that the plan or an arm of `record` reads.
FileSet input_files(const Plan& plan, const records::RunRecord& record);

}  // namespace cleanfold::planning
