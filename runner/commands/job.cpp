#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "runner/commands/commands.hpp"
#include "runner/job/launcher.hpp"
#include "runner/signals.hpp"
#include "settings/experiment.hpp"
#include "slurm/client.hpp"
#include "slurm/job_folder.hpp"
#include "slurm/milestones.hpp"
#include "slurm/this_job.hpp"

namespace cleanfold::runner {
namespace {

// A job from the user's own script gets a folder too, which all tasks of an array share.
fs::path adopt(const fs::path& run, const std::string& id) {
  const std::string whole = id.substr(0, id.find('_'));
  const slurm::JobFolder folder = slurm::JobFolder::of_own_script(run, whole);
  fs::create_directories(folder.path);
  if (!exists_now(folder.record)) folder.record_jobs({.ids = {whole}});
  return folder.path;
}

slurm::Milestones milestones_of(const planning::RunOptions& options) {
  const auto picks = [](const auto& list, const auto& value) {
    return list.empty() || std::ranges::count(list, value) > 0;
  };
  return slurm::read_milestones(options.run_folder(), [&](const records::FoldKey& key) {
    // A final model may follow the folds that --fold picks.
    return picks(options.arms, key.arm) && (key.is_final() || picks(options.folds, key.fold)) &&
           (options.only.empty() || options.only == task_name(key));
  });
}

constexpr std::string_view how_to_continue = "submit again, without --restart, to continue";

void come_back(const std::string& id) {
  try {
    if (!slurm::requeue_this_job()) {
      log::info("SLURM is ending job {}, so it does not requeue itself; if it was cancelled, {}", id,
                how_to_continue);
    }
  } catch (const slurm::Error& error) {
    log::error("job {} could not requeue itself ({}); {}", id, error.what(), how_to_continue);
  }
}

}  // namespace

int job_command(planning::RunOptions options) {
  handle_stop_signals(OnStop::record);
  const auto id = slurm::this_job_id();
  if (!id)
    throw InputError("cleanfold job belongs in a batch script, and this is no SLURM job; use submit or run");
  log::info("job {} on {}, go {}", *id, environment_variable("SLURM_JOB_NODELIST").value_or(host_name()),
            std::strtol(environment_variable("SLURM_RESTART_COUNT").value_or("0").c_str(), nullptr, 10) + 1);
  const settings::Settings settings =
      settings::load_experiment(options.experiment, options.overrides).arms.front().settings;
  if (settings.run.device == "auto" && slurm::this_job_has_gpus())
    options.overrides.emplace_back("run.device=cuda");
  if (options.job_folder.empty()) options.job_folder = adopt(options.run_folder(), *id);

  // Progress that a restart discards must not be the baseline for this attempt's progress.
  const bool restarts = options.restart && !exists_now(slurm::JobFolder{options.job_folder}.begun);
  const slurm::Milestones before = milestones_of(options);
  const std::optional<int> status = run_on_allocation(options, settings.slurm.launcher);
  if (status && *status != exit_stopped) {
    if (*status != exit_done)
      write_atomically(slurm::JobFolder{options.job_folder}.failure, std::to_string(*status));
    return *status;
  }

  const bool restarted = restarts && exists_now(slurm::JobFolder{options.job_folder}.begun);
  if (slurm::made_progress(restarted ? slurm::Milestones() : before, milestones_of(options))) {
    come_back(*id);
    return exit_stopped;
  }
  log::error("job {} made no progress: no fold finished and no checkpoint advanced, so it is not requeued.{}",
             *id,
             status ? " If its time ran out, raise slurm.time or lower slurm.signal_seconds; then submit "
                      "again, without --restart"
                    : "");
  return status || stop_requested() ? exit_stopped : exit_failed;
}

}  // namespace cleanfold::runner
