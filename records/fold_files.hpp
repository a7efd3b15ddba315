#pragma once

#include <compare>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "records/fields.hpp"
#include "records/outcome.hpp"

namespace cleanfold::records {

/// Identifies one fold, trial or final model, which is the unit of scheduling.
struct FoldKey {
  /// A final model is a fold with this number, for which no split holds out a sample.
  static constexpr int final_fold = std::numeric_limits<int>::max();

  std::string arm;
  int repeat = 0;
  int fold = 0;
  int trial = -1;  // -1: the fold itself; from 0: this [tune] candidate, scored on the validation split

  static FoldKey final_of(const std::string& arm) { return {arm, 0, final_fold}; }

  bool is_trial() const { return trial >= 0; }
  bool is_final() const { return fold == final_fold; }
  /// "scratch fold 2", "scratch repeat 1 fold 2", "scratch fold 2 trial 0", "scratch final".
  std::string name() const;
  auto operator<=>(const FoldKey&) const = default;

  friend void to_json(Json& json, const FoldKey& value);
  friend void from_json(const Json& json, FoldKey& value);
};

/// The number of a fold as --fold takes it: "2", or "final".
std::string fold_label(int fold);
/// "5 folds", "1 final model", "10 folds and 2 final models".
std::string count_of_folds(const std::vector<FoldKey>& keys);

/// The paths of a fold's files. Only the holder of the fold's lease writes them.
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

/// The content of a fold's progress.json.
struct Progress {
  std::string phase = "starting";  // training, validating, scoring
  int epoch = 0;
  int epochs = 0;
  std::int64_t step = 0;
  std::int64_t steps = 0;
  double loss = NAN;
  double seconds_left = NAN;
  double scored = NAN;  // the share of the masks that this phase has predicted
  CLEANFOLD_JSON_FIELDS(Progress, phase, epoch, epochs, step, steps, loss, seconds_left, scored)
};

/// The phase is "starting" if the file is missing: not written yet, or unsynced and lost with its node.
Progress read_progress(const FoldFiles& files);

NLOHMANN_JSON_SERIALIZE_ENUM(Outcome, {{Outcome::interrupted, "interrupted"},
                                       {Outcome::done, "done"},
                                       {Outcome::failed, "failed"},
                                       {Outcome::crashed, "crashed"},
                                       {Outcome::stopped, "stopped"},
                                       {Outcome::moved, "moved"},
                                       {Outcome::held, "held"}})

/// One worker's attempt at a fold; attempts.json lists them.
struct Attempt {
  std::string host;
  int rank = 0;
  int pid = 0;
  double started = NAN;
  double ended = NAN;
  Outcome outcome = Outcome::interrupted;
  std::string message;
  CLEANFOLD_JSON_FIELDS(Attempt, host, rank, pid, started, ended, outcome, message)
};

std::vector<Attempt> read_attempts(const FoldFiles& files);

/// The error messages for a fold that runs out of memory or disk space.
std::string out_of_memory_message(const std::string& cause);
std::string disk_full_message(const std::string& cause);
bool is_disk_full(const std::exception& error);

}  // namespace cleanfold::records
