#pragma once

#include "records/run_record.hpp"

namespace cleanfold::records {

/// Chooses a fold's best candidate from the results of its trials. Empty for a trial, and for an arm without
/// [tune]. Throws InputError if a trial has not ended, or if no trial has a score. A final model gets the
/// majority_candidate().
std::optional<Tuning> choose_candidate(const RunRecord& run, const FoldKey& key);

/// `settings` with the candidate's values applied.
settings::Settings with_candidate(settings::Settings settings, const Json& candidate);

/// The recipe's settings, with the trial's candidate or with the one that `tuned` chose. A final model's
/// settings ask for no validation.
settings::Settings settings_of(const Recipe& recipe, const FoldKey& key, const std::optional<Tuning>& tuned);

/// The rows of a fold or trial. A trial is scored on its fold's validation split, and never sees the fold's
/// held-out rows. A final model has only training rows.
folds::FoldRows rows_of(const RunRecord& run, const FoldKey& key, const settings::Settings& settings);

}  // namespace cleanfold::records
