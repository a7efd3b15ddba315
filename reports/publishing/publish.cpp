#include "reports/publishing/publish.hpp"

#include "base/log.hpp"
#include "records/outputs.hpp"
#include "reports/html/report.hpp"
#include "reports/predictions.hpp"
#include "reports/tensorboard.hpp"

namespace cleanfold {
namespace {

void publish(const RunRecord& run, const Summary& summary) {
  Manifest manifest = run_manifest(run.folder);
  for (const ArmRecord& arm : run.arms)
    manifest.write(run.folder / arm.name / "predictions.csv", predictions_csv(run, arm.name));
  manifest.write(run.folder / "summary.json", json_document(summary));
}

}  // namespace

void begin_summary(const RunRecord& run) {
  run_manifest(run.folder).clear(run.folder / "report.html");
  publish(run, summarize_folds(compared_arms_of(run), run.shared().metrics.primary));
}

void write_report(const RunRecord& run, const Results& results) {
  write_event_files(run);
  run_manifest(run.folder).write(run.folder / "report.html", html_report(run, results));
}

Summary write_summary(const RunRecord& run) {
  Results results = gather_results(run);
  publish(run, results.summary);
  try {
    write_report(run, results);
  } catch (const std::exception& error) {
    if (is_disk_full(error)) throw;
    log::warn("the scores are saved, but the report is not ({}); `cleanfold report` tries again",
              error.what());
  }
  return std::move(results.summary);
}

Lease lease_run(const fs::path& folder) {
  return Lease::acquire(folder / ".lease", 60);
}

}  // namespace cleanfold
