#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "records/fields.hpp"

namespace cleanfold {

/// The unit of work.
struct FoldKey {
  std::string arm;
  int repeat = 0;
  int fold = 0;
  int trial = -1;  // from 0: not the fold itself, but this candidate of [tune] on its validation split

  bool is_trial() const { return trial >= 0; }
  /// "scratch fold 2", "scratch repeat 1 fold 2", "scratch fold 2 trial 0".
  std::string name() const;
  auto operator<=>(const FoldKey&) const = default;
  CLEANFOLD_JSON_FIELDS(FoldKey, arm, repeat, fold, trial)
};

/// Where a fold's files lie. Only the holder of its lease writes them.
struct FoldFiles {
  FoldFiles(const fs::path& run, const FoldKey& key);

  fs::path folder;
  fs::path result = folder / "result.json";
  fs::path attempts = folder / "attempts.json";
  fs::path progress = folder / "progress.json";
  fs::path metrics = folder / "metrics.jsonl";
  fs::path predictions = folder / "predictions.json";
  fs::path log = folder / "log.txt";
  fs::path model = folder / "model.safetensors";
  fs::path masks = folder / "masks";
  fs::path previews = folder / "previews.json";
  fs::path checkpoints = folder / "checkpoint";
  fs::path incidents = folder / "incidents";
  fs::path lease = folder / ".lease";
  fs::path events = folder / "events.out.tfevents.cleanfold";
  fs::path manifest = folder / ".fold.manifest";
};

/// How far a fold is; progress.json.
struct Progress {
  std::string phase = "starting";  // training, validating, scoring
  int epoch = 0;
  int epochs = 0;
  std::int64_t step = 0;
  std::int64_t steps = 0;
  double loss = NAN;
  double seconds_left = NAN;
  CLEANFOLD_JSON_FIELDS(Progress, phase, epoch, epochs, step, steps, loss, seconds_left)
};

/// A fold that has written none, or whose unsynced file was lost with its node, is "starting".
Progress read_progress(const FoldFiles& files);

/// One worker's go at a fold; attempts.json lists them.
struct Attempt {
  std::string host;
  int rank = 0;
  int pid = 0;
  double started = NAN;
  double ended = NAN;
  std::string outcome = "interrupted";
  std::string message;
  CLEANFOLD_JSON_FIELDS(Attempt, host, rank, pid, started, ended, outcome, message)
};

std::vector<Attempt> read_attempts(const FoldFiles& files);

/// Whether running the fold again would be pointless: it is done, or failed for a numeric reason that
/// the same settings would meet again.
bool is_settled(const FoldFiles& files);

/// The report of an attempt that failed for a `reason` that a retry would not cure: "numeric", "memory",
/// "disk", "input"; or "crash", once the retries are used up.
Json failure_report(const std::string& reason, const std::string& message, Json findings = Json::object());

/// What a user is told when a fold fails for want of memory or of disk space.
std::string out_of_memory_message(const std::string& cause);
std::string disk_full_message(const std::string& cause);
bool is_disk_full(const std::exception& error);

/// A result.json: `findings` under the fold's key, with the figures of its last attempt.
Json fold_result(const FoldKey& key, const std::vector<Attempt>& attempts, const Json& findings);

}  // namespace cleanfold
