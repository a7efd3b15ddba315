#pragma once

#include "records/run_record.hpp"

// With folds.final, each arm is also trained on all samples. That final model has no validation split, so it
// takes its [tune] candidate, its length and its threshold from the arm's folds. No held-out score enters
// these choices.

namespace cleanfold::records {

/// The folds whose choices the final model `key` needs. Empty if its recipe leaves nothing to choose, and for
/// the key of a fold or trial.
std::vector<FoldKey> awaited_folds(const RunRecord& run, const FoldKey& key);

/// The candidate that most folds chose. In a tie, the best mean validation score wins, and then the first
/// candidate. The candidates' values are those means. Throws InputError like final_choices().
Tuning majority_candidate(const RunRecord& run, const FoldKey& key);

/// Empty if `key` awaits no folds. Throws InputError if one of them has not ended, or if none is done.
std::optional<FinalChoices> final_choices(const RunRecord& run, const FoldKey& key);

/// Whether the folds have all ended, and now lead to another candidate or length than `used`.
bool choices_have_changed(const RunRecord& run, const FoldKey& key, const FinalChoices& used);

}  // namespace cleanfold::records
