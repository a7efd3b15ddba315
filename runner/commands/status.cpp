#include <fmt/format.h>

#include "base/console.hpp"
#include "base/lookup.hpp"
#include "base/text.hpp"
#include "records/lease.hpp"
#include "reports/gathering/gather.hpp"
#include "reports/table.hpp"
#include "runner/commands/commands.hpp"
#include "slurm/client.hpp"
#include "slurm/job_folder.hpp"

namespace cleanfold::runner {
namespace {

constexpr double seconds_for_squeue = 5;

// The run's queued jobs, and its latest job even if that has left the queue.
Json slurm_jobs(const fs::path& run) {
  std::map<std::string, std::map<std::string, fs::path>> folder_of;  // by cluster and id
  const std::vector<slurm::JobFolder> folders = slurm::JobFolder::all(run);
  for (const slurm::JobFolder& folder : folders) {
    const slurm::Jobs jobs = folder.jobs();
    for (const std::string& id : jobs.ids) folder_of[jobs.cluster][id] = folder.path;
  }
  Json shown = Json::array();
  const auto add = [&](const std::string& cluster, const std::string& id, const std::string& state,
                       const std::string& detail) {
    const fs::path& folder = folder_of[cluster][id.substr(0, id.find('_'))];
    shown.push_back({{"id", id}, {"state", state}, {"detail", detail}, {"folder", display_path(folder)}});
    if (!cluster.empty()) shown.back()["cluster"] = cluster;
  };
  for (const slurm::Jobs& jobs : slurm::jobs_by_cluster(folders)) {
    try {
      for (const slurm::QueuedJob& job : slurm::queued(jobs, seconds_for_squeue)) {
        add(jobs.cluster, job.id, lower(job.state),
            job.state == "RUNNING" ? fmt::format("on {}, time left {}", job.detail, job.left) : job.detail);
      }
    } catch (const slurm::Error& error) {
      const slurm::JobFolder latest{folder_of[jobs.cluster][jobs.ids.back()]};
      add(jobs.cluster, latest.jobs().ids.at(0), "unknown", fmt::format("({})", error.what()));
    }
  }
  if (shown.empty() && !folders.empty()) {
    const slurm::Jobs latest = folders.back().jobs();
    const fs::path& failure = folders.back().failure;
    add(latest.cluster, latest.ids.at(0), "ended",
        exists_now(failure) ? fmt::format("with exit status {}, and its log says why", read_file(failure))
                            : "(no longer in the queue)");
  }
  return shown;
}

void print_jobs(const Json& jobs) {
  for (const Json& job : jobs) {
    const auto text = [&](const char* key) { return job.at(key).get<std::string>(); };
    console::print("SLURM job {}: {} {}; see {}\n", slurm::job_label(text("id"), job.value("cluster", "")),
                   text("state"), text("detail"), text("folder"));
  }
}

}  // namespace

int status_command(const fs::path& folder, bool as_json) {
  const Json jobs = slurm_jobs(folder);
  if (!jobs.empty() && !records::RunRecord::read_if_present(folder)) {
    if (as_json) {
      console::write(
          json_document({{"format", records::results_format}, {"arms", Json::object()}, {"jobs", jobs}}));
    } else {
      print_jobs(jobs);
      console::print("{}: not begun\n", display_path(folder));
    }
    return exit_done;
  }
  const records::RunRecord run = records::RunRecord::read(folder);
  const reports::Summary summary = reports::gather_results(run).summary;
  if (as_json) {
    Json json = summary;
    if (!jobs.empty()) json["jobs"] = jobs;
    console::write(json_document(json));
    return exit_done;
  }
  std::map<std::string, int> counts;
  std::vector<std::vector<std::string>> unfinished;
  for (const reports::ArmSummary& arm : summary.arms) {
    for (const reports::FoldSummary& fold : arm.folds_with_final()) {
      const records::FoldFiles files = run.files_of(fold.key);
      const auto holder =
          fold.status == records::FoldStatus::pending ? records::Lease::holder(files.lease) : std::nullopt;
      ++counts[holder ? "running" : records::stored_name(fold.status)];
      if (fold.status != records::FoldStatus::pending || (!holder && fold.attempts == 0)) continue;
      const records::Progress progress = records::read_progress(files);
      const bool moving = fold.last_attempt.outcome == records::Outcome::moved;
      unfinished.push_back(
          {fold.key.name(),
           holder
               ? fmt::format("running ({}): {}", *holder, reports::describe_progress(progress))
               : fmt::format("{} in epoch {}", moving ? "paused" : "stopped", std::max(progress.epoch, 1))});
    }
  }
  print_jobs(jobs);
  console::print("{}: {} done, {} failed, {} running, {} pending\n{}\n{}", display_path(run.folder),
                 counts["done"], counts["failed"], counts["running"], counts["pending"],
                 align_columns(unfinished), reports::summary_table(summary));
  return exit_done;
}

}  // namespace cleanfold::runner
