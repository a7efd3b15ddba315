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

namespace cleanfold::runner {
namespace {

constexpr double lease_seconds = 60;

records::TestScores scores_of(const Ensemble& ensemble, const reports::EnsembleOutputs& predicted,
                              std::int64_t seed, const std::string& folds_hash) {
  const records::TestOutputs known = ensemble.labelled(predicted);
  records::TestScores scores{.samples = predicted.outputs.rows.size(),
                             .labelled = known.outputs.rows.size(),
                             .folds = ensemble.size(),
                             .metrics = score_labelled(known),
                             .thresholds = ensemble.thresholds(),
                             .trained_on = ensemble.shared().ids,
                             .folds_hash = folds_hash};
  for (const tasks::Metric& metric : scores.metrics) {
    if (!metric.value) continue;
    const int resamples = reports::affordable_resamples(known.samples, 1, metric.name);
    if (const auto interval = reports::interval_of(
            reports::bootstrap(known.samples, {known.outputs}, metric.name, resamples, seed)))
      scores.intervals[metric.name] = *interval;
  }
  for (const datasets::InferenceData& reading : ensemble.readings())
    scores.data_hashes.push_back(reading.hash());
  return scores;
}

// Returns false if a stop interrupted the scoring.
bool score_with(const records::RunRecord& run, const records::Predictor& predictor,
                const records::Lease& lease, const std::function<bool()>& stop) {
  const settings::Settings& settings = run.shared();
  const std::string folds_hash = records::hash_of_folds(run, predictor);
  Ensemble ensemble(run, predictor);
  Problems problems;  // planning has already logged these warnings
  ensemble.read(settings.data.test, planning::cache_folder(settings, run.folder / "cache"), problems);
  log::info(R"(Scoring {} of data.test with {} of arm "{}".)", count_of(ensemble.samples().size(), "sample"),
            ensemble.describe(), predictor.arm);
  const bool on_gpu = settings.run.device == "cuda" && !planning::visible_gpus().empty();
  const auto outputs =
      ensemble.predict(lease.staging(), on_gpu ? "cuda" : "cpu", settings.run.threads.value_or(1), stop);
  if (!outputs) return false;

  const records::TestFiles files = predictor.test_files(run);
  const std::string scores = json_document(scores_of(ensemble, *outputs, settings.seed, folds_hash));
  const records::Lease run_lease = reports::lease_run(run.folder);
  // Another command may have changed the run meanwhile.
  const records::RunRecord now = records::RunRecord::read(run.folder);
  if (now.shared().data.test != settings.data.test || records::hash_of_folds(now, predictor) != folds_hash)
    return true;
  records::drop_test(run, predictor);
  Manifest manifest = records::run_manifest(run.folder);
  if (settings.data.task->has_masks) {
    manifest.clear(files.masks);
    for (const fs::path& mask : std::vector<fs::path>(fs::directory_iterator(lease.staging() / "masks"), {}))
      manifest.move_in(mask, files.masks / mask.filename());
  }
  manifest.write(files.predictions,
                 reports::ensemble_csv(ensemble.samples(), *outputs, files.masks, files.folder));
  if (reports::has_group_predictions(ensemble.samples()))
    manifest.write(files.group_predictions, reports::ensemble_groups_csv(ensemble.samples(), *outputs));
  manifest.write(files.outputs, json_line(records::test_outputs_to_json(ensemble.labelled(*outputs))));
  manifest.write(files.scores, scores);
  return true;
}

// If several processes end together, as the tasks of an array do, one scores and the others wait.
int score_in_turn(const records::RunRecord& run, const records::Predictor& predictor,
                  const std::function<bool()>& stop) {
  for (; !records::is_scored(run, predictor); sleep_seconds(0.2)) {
    if (fs::exists(predictor.test_files(run).scores)) {
      const records::Lease run_lease = reports::lease_run(run.folder);
      if (!records::is_scored(run, predictor)) records::drop_test(run, predictor);
    }
    if (records::hash_of_folds(run, predictor).empty()) break;
    if (stop()) return exit_stopped;
    const auto lease = records::Lease::try_acquire(run.folder / ".test-lease", lease_seconds);
    if (!lease) continue;
    const std::jthread heartbeat = repeat(lease_seconds / 10, [&] { lease->renew(); });
    return records::is_scored(run, predictor) || score_with(run, predictor, *lease, stop) ? exit_done
                                                                                          : exit_stopped;
  }
  return exit_done;
}

}  // namespace

int score_test_data(const fs::path& folder, double deadline) {
  const records::RunRecord run = records::RunRecord::read(folder);
  if (run.shared().data.test.empty()) return exit_done;
  const auto stop = [&] { return stop_requested() || unix_seconds() > deadline; };
  int status = exit_done;
  for (const records::Predictor& predictor : records::predictors_of(run)) {
    const int own = report_errors([&] { return score_in_turn(run, predictor, stop); });
    if (own != exit_done && own != exit_stopped)
      log::error(R"({}arm "{}" is not scored on data.test)", predictor.final ? "the final model of " : "",
                 predictor.arm);
    status = std::max(status, own == exit_bad_input ? exit_failed : own);
  }
  return status;
}

}  // namespace cleanfold::runner
