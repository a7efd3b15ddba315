#pragma once

#include "records/run_record.hpp"

namespace cleanfold {

/// The "tuned" of a fold's result.json: the "candidates" with their trials' values of the "metric", and the
/// one that was "chosen", the first of equals. Null for a trial, and for an arm without [tune]. Throws
/// InputError if a trial has not ended, or if none has a value.
Json choose_candidate(const RunRecord& run, const FoldKey& key);

/// Settles train.select and train.weight_decay, whose defaults follow other settings.
void resolve_training_defaults(Settings::Train& train);

/// `settings` with the keys of a candidate changed.
Settings with_candidate(Settings settings, const Json& candidate);

/// The recipe's settings, with the trial's candidate or with the one that `tuned` chose.
Settings settings_of(const Recipe& recipe, const FoldKey& key, const Json& tuned);

/// A trial is scored on its fold's validation split, and never sees what the fold holds out.
FoldRows rows_of(const RunRecord& run, const FoldKey& key, const Settings& settings);

}  // namespace cleanfold
