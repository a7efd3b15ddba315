#pragma once

#include "records/run_record.hpp"

// Results and checkpoints carry what they were made from, so that they are never taken for another fold's.

namespace cleanfold {

/// Raised whenever the same settings and data would get other scores. Results without it have 1.
inline constexpr int scoring_rules = 2;

/// The fold's place, its settings that can change a result, and hashes of its files, samples and split.
Json identity_of(const RunRecord& run, const FoldKey& key);

/// The hashes of the fold's predictions and weights by their file names, for its result.
std::map<std::string, std::string> hashes_of_outputs(const FoldFiles& files);

/// Throws InputError, with the differences and the remedy, unless `stored` is this fold's identity. It is
/// null if `source`, the file that it comes from, has none.
void check_identity(const RunRecord& run, const FoldKey& key, const Json& stored, const fs::path& source);

/// Throws InputError if one of these folds or their trials has a settled result that is not its own, or
/// predictions that are not that result's.
void check_results(const RunRecord& run, const std::vector<FoldKey>& keys);

/// Whether `file` is the one that `result` was written with, as far as the result tells.
bool belongs_to(const fs::path& file, const FoldResult& result);

}  // namespace cleanfold
