#pragma once

#include "records/run_record.hpp"

// Results and checkpoints store an identity of their inputs, so they are never mistaken for another fold's.

namespace cleanfold::records {

/// Increase this whenever the same settings and data would get other scores. Results without it count as 1.
inline constexpr int scoring_rules = 2;

/// The fold's repeat, fold and trial numbers, the settings that affect results, and hashes of its files,
/// samples and split. For a final model, also the `choices` that it is trained with.
Json identity_of(const RunRecord& run, const FoldKey& key, const std::optional<FinalChoices>& choices = {});

/// The hashes of the fold's predictions and weights by their file names, for its result.
std::map<std::string, std::string> hashes_of_outputs(const FoldFiles& files);

/// Throws InputError, with the differences and the remedy, unless `stored` is this fold's identity. `stored`
/// was read from the file `source`, and is null if that file has no identity.
void check_identity(const RunRecord& run, const FoldKey& key, const Json& stored, const fs::path& source);

/// Throws InputError if one of these folds or their trials has a settled result with another identity, or
/// predictions that do not match its result.
void check_results(const RunRecord& run, const std::vector<FoldKey>& keys);

/// Whether `file` matches its hash in `result`. True if the result has no hash for the file.
bool belongs_to(const fs::path& file, const FoldResult& result);

}  // namespace cleanfold::records
