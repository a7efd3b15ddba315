#pragma once

#include "planning/plan.hpp"

namespace cleanfold {

/// Brings the run directory into line with the plan: begins a run, or adds arms and repeats to the one
/// that is there, or carries out --restart or --amend. Returns the folds that this command answers for.
/// Throws InputError, with the differences and before anything is changed, if finished work would be mixed
/// with work under other settings or data, or if a file that is not the experiment's would be taken.
std::vector<FoldKey> commit_plan(const Plan& plan, const RunOptions& options, const std::string& mpi_version);

/// The folds that would be trained after commit_plan, which changes nothing here and throws the same. What
/// the plan leaves open for another machine is taken to come out as it did before.
std::vector<FoldKey> folds_left(const Plan& plan, const RunOptions& options);

/// Logs what commit_plan would refuse, and changes nothing.
void warn_of_conflicts(const Plan& plan, const RunOptions& options);

}  // namespace cleanfold
