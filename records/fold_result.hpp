#pragma once

#include <map>

#include "records/fold_files.hpp"
#include "records/health_report.hpp"

namespace cleanfold::records {

enum class FoldStatus { pending, done, failed };
NLOHMANN_JSON_SERIALIZE_ENUM(FoldStatus, {{FoldStatus::pending, "pending"},
                                          {FoldStatus::done, "done"},
                                          {FoldStatus::failed, "failed"}})

/// Why a fold has failed. The first four are not retried, because they would recur. `crash` means that all
/// retries crashed too.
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
    double value = NAN;  // the metric on the validation split
    CLEANFOLD_JSON_FIELDS(Candidate, settings, value)
  };

  Json chosen;  // the best candidate's settings; in a tie, the first wins
  std::string metric;
  std::vector<Candidate> candidates;
  CLEANFOLD_JSON_FIELDS(Tuning, chosen, metric, candidates)
};

/// What a fold has fitted for predicting masks.
struct MaskInference {
  std::vector<std::string> flips;      // the axes that training mirrored; predict.mirror uses them too
  std::vector<int> largest_component;  // indices into scored_regions()
  CLEANFOLD_JSON_FIELDS(MaskInference, flips, largest_component)
};

/// The regions of which over half of the folds keep only the largest component.
std::vector<int> majority_of_components(const std::vector<MaskInference>& folds);

/// What a final model took from its arm's folds.
struct FinalChoices {
  std::size_t folds = 0;               // how many were done
  Json candidate;                      // of [tune]; null without it
  std::optional<std::size_t> votes;    // how many folds chose that candidate
  std::optional<int> epochs;           // where training stops; empty if the folds chose no epoch
  std::vector<int> fold_epochs;        // the folds' scored epochs, of which that is the median
  std::vector<int> largest_component;  // see majority_of_components()
  std::vector<double> thresholds;      // the means of those that the folds chose; empty if they chose none
  CLEANFOLD_JSON_FIELDS(FinalChoices, folds, candidate, votes, epochs, fold_epochs, largest_component,
                        thresholds)
};

struct SampleCounts {
  std::size_t train = 0, validation = 0, held_out = 0;
  CLEANFOLD_JSON_FIELDS(SampleCounts, train, validation, held_out)
};

/// Details of a fold's training. The Json members are only written for the user, except `identity`, which
/// records/identity.hpp reads.
struct TrainingReport {
  int epochs = 0;
  int scored_epoch = 0;
  std::string precision;
  SampleCounts samples;
  Json normalization;
  std::vector<double> class_weights;
  Json time, versions;
  std::optional<int> scoring_rules;  // see records/identity.hpp; format 1 has none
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
  std::vector<tasks::Metric> metrics;   // empty unless the fold is done, and for a final model
  HealthReport health;                  // without `training`, only the verdict is set
  std::vector<double> thresholds;       // see tasks::has_threshold(): one, or one for each label
  std::optional<double> baseline_loss;  // on the held-out samples; see tasks::baseline_loss()
  std::optional<Tuning> tuned;
  std::optional<FinalChoices> choices;
  std::optional<MaskInference> inference;
  std::optional<TrainingReport> training;
  std::optional<Failure> failure;
  std::string error;

  // The supervisor fills in the members below.
  FoldKey key;
  int attempts = 0;  // a move does not count
  int moves = 0;
  Attempt last_attempt;                      // only its rank, pid and host are stored
  std::map<std::string, std::string> files;  // the hashes of its predictions and weights, by file name

  bool is_done() const { return status == FoldStatus::done; }
  void set_attempts(const FoldKey& fold, const std::vector<Attempt>& all);
  void fail(Failure reason, const std::string& message);

  friend void to_json(Json& json, const FoldResult& value);
  friend void from_json(const Json& json, FoldResult& value);
};

/// The status is pending if the fold has no result.json.
/// Throws InputError if the file is damaged.
FoldResult read_result(const FoldFiles& files);

/// Whether running the fold again would be pointless: it is done, or failed for a numeric reason that
/// the same settings would meet again.
inline bool is_settled(const FoldResult& result) {
  return result.is_done() || result.failure == Failure::numeric;
}
inline bool is_settled(const FoldFiles& files) {
  return is_settled(read_result(files));
}

}  // namespace cleanfold::records
