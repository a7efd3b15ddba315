#pragma once

#include "planning/run_options.hpp"
#include "records/run_record.hpp"

namespace cleanfold::planning {

/// Adds the final models that would be out of date to `discarded`, which holds what the command discards
/// anyway. They are those of restarted arms, and those whose folds' choices have changed or may change. That
/// holds without folds.final too, as the setting can be switched on again.
void discard_stale_finals(const records::RunRecord& earlier, const records::RunRecord& next,
                          const RunOptions& options, std::vector<records::FoldKey>& discarded);

/// A final model that needs its folds' choices is trained by the command that ends the last of them. Adds
/// such models to `chosen`, and removes those that wait for a fold that is not chosen. Throws InputError if
/// --fold asks for one of the latter.
void choose_waiting_finals(const records::RunRecord& run, const RunOptions& options,
                           const std::vector<records::FoldKey>& discarded,
                           std::vector<records::FoldKey>& chosen);

}  // namespace cleanfold::planning
