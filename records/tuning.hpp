#pragma once

#include "records/run_record.hpp"

namespace cleanfold {

/// Chooses among a fold's candidates by their trials' results. Nothing for a trial, and for an arm without
/// [tune]. Throws InputError if a trial has not ended, or if none has a value.
std::optional<Tuning> choose_candidate(const RunRecord& run, const FoldKey& key);

/// `settings` with the keys of a candidate changed.
Settings with_candidate(Settings settings, const Json& candidate);

/// The recipe's settings, with the trial's candidate or with the one that `tuned` chose.
Settings settings_of(const Recipe& recipe, const FoldKey& key, const std::optional<Tuning>& tuned);

/// A trial is scored on its fold's validation split, and never sees what the fold holds out.
FoldRows rows_of(const RunRecord& run, const FoldKey& key, const Settings& settings);

}  // namespace cleanfold
