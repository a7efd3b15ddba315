#include "reports/publishing/publish.hpp"

#include "base/log.hpp"
#include "records/outputs.hpp"
#include "reports/audit/label_errors.hpp"
#include "reports/html/report.hpp"
#include "reports/predictions.hpp"
#include "reports/tensorboard.hpp"

namespace cleanfold::reports {
namespace {

void publish(const records::RunRecord& run, const Summary& summary) {
  Manifest manifest = records::run_manifest(run.folder);
  const auto write_if = [&](bool applies, const fs::path& file, const std::string& text) {
    applies ? manifest.write(file, text) : manifest.remove(file);
  };
  for (const records::ArmRecord& arm : run.arms) {
    const records::ArmFiles files{run.folder / arm.name};
    const ArmTables tables = arm_tables(run, arm.name);
    manifest.write(files.predictions, tables.predictions);
    write_if(!tables.group_predictions.empty(), files.group_predictions, tables.group_predictions);
    write_if(!tables.attention.empty(), files.attention, tables.attention);
  }
  write_if(!summary.audit.judges.empty(), run.folder / records::label_errors_file,
           label_errors_csv(run, summary.audit));
  manifest.write(run.folder / "summary.json", json_document(summary));
}

}  // namespace

void begin_summary(const records::RunRecord& run) {
  records::run_manifest(run.folder).clear(run.folder / "report.html");
  publish(run, summarize_folds(compared_arms_of(run), run.shared().metrics.primary));
}

void write_report(const records::RunRecord& run, const Results& results) {
  write_event_files(run);
  records::run_manifest(run.folder).write(run.folder / "report.html", html_report(run, results));
}

Summary write_summary(const records::RunRecord& run) {
  Results results = gather_results(run);
  publish(run, results.summary);
  try {
    write_report(run, results);
  } catch (const std::exception& error) {
    if (records::is_disk_full(error)) throw;
    log::warn("the scores are saved, but the report is not ({}); `cleanfold report` tries again",
              error.what());
  }
  return std::move(results.summary);
}

records::Lease lease_run(const fs::path& folder) {
  return records::Lease::acquire(folder / ".lease", 60);
}

}  // namespace cleanfold::reports
