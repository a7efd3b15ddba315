#include <fmt/format.h>

#include "base/console.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/permissions.hpp"
#include "base/text.hpp"
#include "planning/exporter.hpp"
#include "planning/ownership.hpp"
#include "planning/reconcile.hpp"
#include "records/final_model.hpp"
#include "records/test_results.hpp"
#include "runner/commands/commands.hpp"
#include "runner/job/choose_launcher.hpp"
#include "runner/job/job_attempt.hpp"
#include "settings/write.hpp"
#include "slurm/client.hpp"
#include "slurm/script.hpp"

namespace cleanfold::runner {
namespace {

struct Scripts {
  std::string job;
  std::string summary;  // runs after a job array
  std::string finals;   // an array between the two, for the final models that wait for folds of the first
};

// A job that asks for GPUs must fail without them. "auto" would fall back to the CPU.
void insist_on_gpus(planning::RunOptions& options) {
  const settings::Settings settings =
      settings::load_experiment(options.experiment, options.overrides).arms.front().settings;
  if (settings.slurm.gpus > 0 && settings.run.device == "auto")
    options.overrides.emplace_back("run.device=cuda");
}

void warn_about_devices(const planning::Plan& plan) {
  const settings::Settings& s = plan.record.shared();
  if (s.slurm.gpus > 0 && s.run.device == "cpu")
    log::warn(
        "slurm.gpus: the job asks for GPUs that run.device = \"cpu\" leaves idle; remove one of the two");
  if (s.run.device != "cuda") return;
  if (s.slurm.gpus == 0)
    log::warn("run.device is \"cuda\" and slurm.gpus is 0; set it, unless the job gets its GPUs another way");
  if (!plan.versions.contains("cuda"))
    log::warn(
        "this cleanfold was built without CUDA, so the job will fail; build it with ./dev build --cuda");
}

// A continued run keeps its original number of threads, so its jobs must request enough CPUs.
settings::Settings settings_for_job(const planning::Plan& plan, const planning::RunOptions& options) {
  settings::Settings settings = plan.record.shared();
  const auto earlier = records::RunRecord::read_if_present(plan.record.folder);
  if (earlier && !options.starts_over() && !settings.run.threads)
    settings.run.threads = earlier->shared().run.threads;
  if (settings.slurm.cpus && settings.run.threads > settings.slurm.cpus) {
    log::warn(
        "slurm.cpus is {}, and this run's workers have {} threads; raise it, or begin a run with fewer "
        "run.threads",
        *settings.slurm.cpus, *settings.run.threads);
  }
  return settings;
}

void warn_of_queued_jobs(const fs::path& run) {
  for (const slurm::Jobs& jobs : slurm::jobs_by_cluster(slurm::JobFolder::all(run))) {
    try {
      if (const auto waiting = slurm::queued(jobs, /*patience_seconds=*/5); !waiting.empty()) {
        log::warn(
            "job {} of this run is still in the queue. No fold is trained twice, but a job that waits for "
            "the other's folds holds its devices meanwhile; scancel one of them",
            slurm::job_label(waiting.front().id, jobs.cluster));
      }
    } catch (const slurm::Error& error) {
      log::info("whether this run has a job in the queue is not known ({})", error.what());
    }
  }
}

void set_launcher(std::vector<settings::Arm>& arms, const settings::Settings& settings,
                  const planning::RunOptions& options, bool array) {
  const slurm::Allocation allocation =
      array ? slurm::allocation_for_fold(settings) : slurm::allocation_for_job(settings, options.jobs);
  const std::string launcher = choose_launcher(settings.slurm, allocation.ranks);
  for (settings::Arm& arm : arms) arm.settings.slurm.launcher = launcher;
}

bool waits_for_any(const records::RunRecord& run, const records::FoldKey& key,
                   const std::vector<records::FoldKey>& folds) {
  const std::vector<records::FoldKey> awaited = records::awaited_folds(run, key);
  return std::ranges::find_first_of(awaited, folds) != awaited.end();
}

Scripts write_scripts(const planning::RunOptions& options, const settings::Settings& settings,
                      const records::RunRecord& run, const slurm::JobFolder& folder,
                      const std::vector<records::FoldKey>& folds, bool array) {
  planning::RunOptions frozen = options;
  frozen.out = options.run_folder();  // the default would follow the frozen file's name
  frozen.experiment = folder.experiment;
  frozen.overrides.clear();
  slurm::Batch batch{options.run_folder().filename(), folder, {{executable_path(), "job"}}};
  for (auto& words : frozen.arguments()) batch.command.push_back(std::move(words));
  batch.command.push_back({"--folder", folder.path});
  if (!array) {
    const slurm::Allocation allocation = slurm::allocation_for_job(settings, options.jobs);
    if (const auto useful = std::max<std::ptrdiff_t>(std::ssize(folds), 1) * settings.run.devices_per_fold;
        allocation.ranks > useful) {
      log::warn("the job has {} ranks and work for {}; ask for less (-j, slurm.nodes, slurm.gpus)",
                allocation.ranks, useful);
    }
    return {slurm::job_script(batch, settings.slurm, allocation)};
  }

  if (options.jobs)
    log::warn("-j has no effect with --array; slurm.array_limit caps the tasks that run at once");
  batch.command.push_back({"--only"});
  std::vector<std::string> tasks, finals;
  for (const records::FoldKey& key : folds)
    (waits_for_any(run, key, folds) ? finals : tasks).push_back(task_name(key));
  // The second array also starts if the first is cancelled, and must not restart the run then.
  slurm::Batch later{batch.name + "-final", folder, batch.command};
  std::erase(later.command, std::vector<std::string>{"--restart"});
  const slurm::Allocation allocation = slurm::allocation_for_fold(settings);
  const slurm::Batch summary{
      batch.name + "-summary", folder, {{executable_path(), "summarize"}, {options.run_folder()}}};
  return {slurm::array_script(batch, settings.slurm, allocation, tasks),
          slurm::summary_script(summary, settings.slurm),
          finals.empty() ? "" : slurm::array_script(later, settings.slurm, allocation, finals, "final")};
}

void hand_in_finals(const slurm::JobFolder& folder, const std::string& script, slurm::Jobs& jobs) {
  try {
    write_atomically(folder.final_script, script);
    slurm::submit(folder.final_script, jobs);
    folder.record_jobs(jobs);
    log::info("Job {} will train the final models, once the folds have made their choices.", jobs.ids.back());
  } catch (const slurm::Error& error) {
    log::warn("the final models were not submitted ({}); submit again when the folds have ended",
              error.what());
  }
}

slurm::Jobs hand_in(const slurm::JobFolder& folder, const Scripts& scripts) {
  slurm::Jobs jobs;
  try {
    write_atomically(folder.script, scripts.job);
    slurm::submit(folder.script, jobs);
  } catch (const slurm::Error& error) {
    throw InputError(
        fmt::format("cannot submit {}: {}\nSubmit from a login node, with [slurm] set as the "
                    "site asks; --dry-run prints the script",
                    display_path(folder.script), error.what()));
  }
  folder.record_jobs(jobs);
  if (!scripts.finals.empty()) hand_in_finals(folder, scripts.finals, jobs);
  if (scripts.summary.empty()) return jobs;
  try {
    write_atomically(folder.summary_script, scripts.summary);
    slurm::submit(folder.summary_script, jobs);
    folder.record_jobs(jobs);
  } catch (const slurm::Error& error) {
    // Some partitions take no job without a GPU.
    log::warn("the summary job was not submitted ({}); each task brings the summary up to date as it ends",
              error.what());
    jobs.ids.resize(1);  // so that no other job is announced as the summary's
  }
  return jobs;
}

}  // namespace

int submit_command(planning::RunOptions options, const SubmitOptions& submitting) {
  const fs::path run = options.run_folder();
  insist_on_gpus(options);
  // Freeze the arms as the user wrote them, not as planned, so that the job resolves each `auto`.
  std::vector<settings::Arm> arms = settings::load_experiment(options.experiment, options.overrides).arms;
  const planning::Plan plan =
      planning::make_plan(options, {.default_cache = run / "cache", .depth = datasets::Depth::headers});
  const std::vector<records::FoldKey> folds = planning::folds_left(plan, options);
  log::info("{}", trim(planning::describe_plan(plan, /*in_full=*/false)));
  const bool array = submitting.array && !folds.empty();
  if (folds.empty() && !records::test_data_waits(plan.record)) {
    log::info("No job is needed: the chosen folds are finished. See cleanfold status {}", display_path(run));
    return exit_done;
  }
  warn_about_devices(plan);
  if (!submitting.dry_run) warn_of_queued_jobs(run);
  const settings::Settings settings = settings_for_job(plan, options);
  if (!submitting.dry_run) set_launcher(arms, settings, options, array);

  for (;;) {
    const slurm::JobFolder folder = slurm::JobFolder::next(run);
    const Scripts scripts = write_scripts(options, settings, plan.record, folder, folds, array);
    if (submitting.dry_run) {
      console::write_verbatim(scripts.job);
      if (!scripts.finals.empty()) log::info("Another array would follow it and train the final models.");
      if (array)
        log::info("A {} job would follow the array and write the summary.",
                  scripts.finals.empty() ? "second" : "last");
      return exit_done;
    }
    if (!fs::create_directories(folder.path)) continue;  // another submission took the number
    permissions::limit(folder.path);                     // SLURM writes the log there
    planning::keep_exports(plan);
    write_atomically(folder.experiment, settings::resolved_toml(arms));
    write_atomically(folder.origin, planning::experiment_file(options).string());
    const auto [ids, cluster] = hand_in(folder, scripts);
    console::print("Submitted job {} for {}{}\n", slurm::job_label(ids.front(), cluster),
                   folds.empty() ? "data.test" : records::count_of_folds(folds),
                   ids.size() > 1 ? fmt::format(", and job {} for the summary", ids.back()) : "");
    log::info("Its script and log are in {}; follow it with cleanfold status {}", display_path(folder.path),
              display_path(run));
    return exit_done;
  }
}

}  // namespace cleanfold::runner
