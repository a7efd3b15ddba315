#include "runner/predict/test_data.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "planning/data_keys.hpp"
#include "planning/worker_program.hpp"
#include "records/outputs.hpp"
#include "records/test_results.hpp"
#include "reports/publishing/publish.hpp"
#include "reports/statistics/bootstrap.hpp"
#include "runner/exit_status.hpp"
#include "runner/job/job_attempt.hpp"
#include "runner/predict/ensemble.hpp"
#include "runner/signals.hpp"

namespace cleanfold {
namespace {

constexpr double lease_seconds = 60;

TestScores scores_of(const Ensemble& ensemble, const EnsembleOutputs& outputs, std::int64_t seed,
                     const std::string& folds_hash) {
  const Ensemble::Labelled known = ensemble.labelled(outputs);
  TestScores scores{.samples = ensemble.samples().size(),
                    .labelled = known.outputs.rows.size(),
                    .folds = ensemble.size(),
                    .metrics = known.score(),
                    .trained_on = ensemble.shared().ids,
                    .folds_hash = folds_hash};
  for (const Metric& metric : scores.metrics) {
    if (!metric.value) continue;
    const int resamples = affordable_resamples(known.samples, 1, metric.name);
    if (const auto interval =
            interval_of(bootstrap(known.samples, {known.outputs}, metric.name, resamples, seed)))
      scores.intervals[metric.name] = *interval;
  }
  for (const Unseen& reading : ensemble.readings()) scores.data_hashes.push_back(reading.hash());
  return scores;
}

// Returns false if a stop interrupted the scoring.
bool score_arm(const RunRecord& run, const std::string& arm, const Lease& lease,
               const std::function<bool()>& stop) {
  const Settings& settings = run.shared();
  const std::string folds_hash = hash_of_folds(run, arm);
  Ensemble ensemble(run, arm);
  Problems problems;  // planning has already logged these warnings
  ensemble.read(settings.data.test, cache_folder(settings, run.folder / "cache"), problems);
  log::info(R"(Scoring {} of data.test with {} of arm "{}".)", count_of(ensemble.samples().size(), "sample"),
            ensemble.describe(), arm);
  const bool on_gpu = settings.run.device == "cuda" && !visible_gpus().empty();
  const auto outputs =
      ensemble.predict(lease.staging(), on_gpu ? "cuda" : "cpu", settings.run.threads.value_or(1), stop);
  if (!outputs) return false;

  const TestFiles files{run.folder / arm};
  const std::string scores = json_document(scores_of(ensemble, *outputs, settings.seed, folds_hash));
  const Lease run_lease = lease_run(run.folder);
  // Another command may have changed the run meanwhile.
  const RunRecord now = RunRecord::read(run.folder);
  if (now.shared().data.test != settings.data.test || hash_of_folds(now, arm) != folds_hash) return true;
  drop_test(run, arm);
  Manifest manifest = run_manifest(run.folder);
  if (settings.data.task->has_masks) {
    manifest.clear(files.masks);
    for (const fs::path& mask : std::vector<fs::path>(fs::directory_iterator(lease.staging() / "masks"), {}))
      manifest.move_in(mask, files.masks / mask.filename());
  }
  manifest.write(files.predictions, ensemble_csv(ensemble.samples(), *outputs, files.masks, files.folder));
  manifest.write(files.scores, scores);
  return true;
}

// If several processes end together, as the tasks of an array do, one scores and the others wait.
int score_in_turn(const RunRecord& run, const std::string& arm, const std::function<bool()>& stop) {
  for (; !is_scored(run, arm); sleep_seconds(0.2)) {
    if (fs::exists(TestFiles{run.folder / arm}.scores)) {
      const Lease run_lease = lease_run(run.folder);
      if (!is_scored(run, arm)) drop_test(run, arm);
    }
    if (hash_of_folds(run, arm).empty()) break;
    if (stop()) return exit_stopped;
    const auto lease = Lease::try_acquire(run.folder / ".test-lease", lease_seconds);
    if (!lease) continue;
    const std::jthread heartbeat = repeat(lease_seconds / 10, [&] { lease->renew(); });
    return is_scored(run, arm) || score_arm(run, arm, *lease, stop) ? exit_done : exit_stopped;
  }
  return exit_done;
}

}  // namespace

int score_test_data(const fs::path& folder, double deadline) {
  const RunRecord run = RunRecord::read(folder);
  if (run.shared().data.test.empty()) return exit_done;
  const auto stop = [&] { return stop_requested() || unix_seconds() > deadline; };
  int status = exit_done;
  for (const ArmRecord& arm : run.arms) {
    const int own = report_errors([&] { return score_in_turn(run, arm.name, stop); });
    if (own != exit_done && own != exit_stopped)
      log::error(R"(arm "{}" is not scored on data.test)", arm.name);
    status = std::max(status, own == exit_bad_input ? exit_failed : own);
  }
  return status;
}

}  // namespace cleanfold
