#pragma once

#include "planning/plan.hpp"

namespace cleanfold::planning {

/// Updates the run directory to match the plan: begins a run, adds arms and repeats to an existing run, or
/// carries out --restart or --amend. Returns the folds that this command is responsible for. Throws
/// InputError with the differences, before any change, if:
/// - finished results would be mixed with results from other settings or data; or
/// - a file that does not belong to the experiment would be overwritten.
std::vector<records::FoldKey> commit_plan(const Plan& plan, const RunOptions& options,
                                          const std::string& mpi_version);

/// The folds that would be trained after commit_plan(). Changes nothing, but throws the same errors. Values
/// that the plan leaves for another machine to resolve are assumed to be those of the earlier run.
std::vector<records::FoldKey> folds_left(const Plan& plan, const RunOptions& options);

/// Logs what commit_plan would refuse, and changes nothing.
void warn_of_conflicts(const Plan& plan, const RunOptions& options);

}  // namespace cleanfold::planning
