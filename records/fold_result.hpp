#pragma once

#include <map>

#include "records/fold_files.hpp"
#include "records/health_report.hpp"

namespace cleanfold {

enum class FoldStatus { pending, done, failed };
NLOHMANN_JSON_SERIALIZE_ENUM(FoldStatus, {{FoldStatus::pending, "pending"},
                                          {FoldStatus::done, "done"},
                                          {FoldStatus::failed, "failed"}})

/// Why a fold has failed. A retry would cure none of the first four; `crash` is for when the retries are used
/// up.
enum class Failure { numeric, memory, disk, input, crash };
NLOHMANN_JSON_SERIALIZE_ENUM(Failure, {{Failure::crash, "crash"},
                                       {Failure::numeric, "numeric"},
                                       {Failure::memory, "memory"},
                                       {Failure::disk, "disk"},
                                       {Failure::input, "input"}})

/// What [tune] chose for a fold. Settings are flat objects of keys and values.
struct Tuning {
  struct Candidate {
    Json settings;
    double value = NAN;  // of the metric, on the validation split
    CLEANFOLD_JSON_FIELDS(Candidate, settings, value)
  };

  Json chosen;  // the best candidate's settings, the first of equals
  std::string metric;
  std::vector<Candidate> candidates;
  CLEANFOLD_JSON_FIELDS(Tuning, chosen, metric, candidates)
};

struct SampleCounts {
  std::size_t train = 0, validation = 0, held_out = 0;
  CLEANFOLD_JSON_FIELDS(SampleCounts, train, validation, held_out)
};

/// What is known of a fold whose worker has trained. The members that are JSON are written for the user
/// alone, but for `identity`, which records/identity.hpp reads.
struct TrainingReport {
  int epochs = 0;
  int scored_epoch = 0;
  std::string precision;
  SampleCounts samples;
  Json normalization;
  std::vector<double> class_weights;
  Json time, versions;
  int scoring_rules = 1;
  Json identity, end_state, start_state;
  std::int64_t resumed_from_step = 0;
  CLEANFOLD_JSON_FIELDS(TrainingReport, epochs, scored_epoch, precision, samples, normalization,
                        class_weights, time, versions, scoring_rules, identity, end_state, start_state,
                        resumed_from_step)
};

/// A fold's result.json.
struct FoldResult {
  FoldStatus status = FoldStatus::pending;
  double seconds = NAN;
  std::vector<Metric> metrics;  // empty unless it is done
  HealthReport health;          // without `training`, only its verdict is known
  std::optional<Tuning> tuned;
  std::optional<TrainingReport> training;
  std::optional<Failure> failure;
  std::string error;

  // The supervisor adds the rest.
  FoldKey key;
  int attempts = 0;  // a move does not count
  int moves = 0;
  Attempt last_attempt;                      // its rank, pid and host are stored
  std::map<std::string, std::string> files;  // the hashes of its predictions and weights, by file name

  bool is_done() const { return status == FoldStatus::done; }
  void set_attempts(const FoldKey& fold, const std::vector<Attempt>& all);
  void fail(Failure reason, const std::string& message);

  friend void to_json(Json& json, const FoldResult& value);
  friend void from_json(const Json& json, FoldResult& value);
};

/// Pending if the fold has written none.
FoldResult read_result(const FoldFiles& files);

/// Whether running the fold again would be pointless: it is done, or failed for a numeric reason that
/// the same settings would meet again.
inline bool is_settled(const FoldResult& result) {
  return result.is_done() || result.failure == Failure::numeric;
}
inline bool is_settled(const FoldFiles& files) {
  return is_settled(read_result(files));
}

}  // namespace cleanfold
