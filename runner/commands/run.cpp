#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "planning/reconcile.hpp"
#include "planning/worker_program.hpp"
#include "reports/publishing/publish.hpp"
#include "reports/table.hpp"
#include "runner/commands/commands.hpp"
#include "runner/job/job_attempt.hpp"
#include "runner/predict/test_data.hpp"
#include "runner/ranks/cache_help.hpp"
#include "runner/ranks/launch.hpp"
#include "runner/ranks/rank.hpp"
#include "runner/signals.hpp"
#include "slurm/this_job.hpp"

namespace cleanfold::runner {
namespace {

using Execute = std::function<int(const WorkOrder&, Display&)>;

int publish_summary(const fs::path& folder) {
  const records::Lease lease = reports::lease_run(folder);
  console::write(reports::summary_table(reports::write_summary(records::RunRecord::read(folder))));
  return exit_done;
}

// Plans the run, calls `execute` to train the remaining folds, and prints the result.
int plan_and_run(const planning::RunOptions& options, std::vector<planning::RankInfo> ranks,
                 planning::Workers& workers, const Execute& execute) {
  const fs::path folder = options.run_folder();
  const bool in_job = !options.job_folder.empty();
  const std::jthread watch = in_job ? watch_for_stop({options.attempt_folder}) : std::jthread();
  planning::Plan plan;
  std::vector<records::FoldKey> chosen;
  const auto begin = [&](const planning::RunOptions& asked) {
    plan = planning::make_plan(
        asked, {.default_cache = folder / "cache", .ranks = std::move(ranks), .workers = &workers});
    chosen = planning::commit_plan(plan, asked, World::library_version());
  };
  in_job ? begin_in_turn(options, begin) : begin(options);
  if (!options.only.empty())
    std::erase_if(chosen, [&](const records::FoldKey& key) { return task_name(key) != options.only; });
  plan.chosen = chosen;
  log::info("{}", trim(planning::describe_plan(plan, /*in_full=*/false)));

  const slurm::Deadlines deadlines = slurm::deadlines(plan.record.shared().slurm);
  WorkOrder order{folder.string(), {}, plan.gpu_of_rank, {}, deadlines.stop, deadlines.abandon};
  for (std::size_t rank = 0; rank < plan.ranks.size(); ++rank)
    order.kind_of_rank.push_back(
        plan.ranks[rank].kind_of(plan.record.shared().run.device, plan.gpu_of_rank[rank]));
  int status = exit_done;
  for (const records::FoldKey& key : chosen) {
    const records::FoldResult result = records::read_result({folder, key});
    if (!records::is_settled(result)) {
      order.folds.push_back(key);
    } else if (!result.is_done()) {
      log::warn("{} failed earlier and would again; use --amend with the advised setting, or --restart",
                key.name());
      status = exit_failed;
    }
  }
  if (const std::size_t settled = chosen.size() - order.folds.size(); settled > 0) {
    log::info("{} of {} finished already", settled,
              std::ranges::any_of(chosen, &records::FoldKey::is_final)
                  ? fmt::format("{} ({})", chosen.size(), records::count_of_folds(chosen))
                  : records::count_of_folds(chosen));
  }
  handle_stop_signals(OnStop::record);
  if (!order.folds.empty()) {
    Display display(folder);
    status = std::max(status, execute(order, display));
  }
  workers.dismiss();

  status = std::max(status, score_test_data(folder, deadlines.stop));
  const int written = report_errors([&] { return publish_summary(folder); });
  if (status != exit_stopped) {
    log::info("Results are in {}", display_path(folder));
  } else if (!in_job) {
    log::info("Stopped early; run the same command again{} to continue {}",
              options.restart ? ", without --restart," : "", display_path(folder));
  }
  return std::max(status, std::min(written, exit_failed));
}

int run_alone_or_launch(const planning::RunOptions& options) {
  handle_stop_signals(OnStop::exit);
  // Load LibTorch, start the ranks and decode the data in parallel. With more ranks than cores, the plan may
  // refuse the number, so the ranks start only after planning.
  planning::Workers workers;
  std::optional<LaunchedRanks> ranks;
  if (options.jobs > 1 && options.jobs <= usable_cores()) ranks.emplace(*options.jobs, workers.address());
  return plan_and_run(options, {}, workers, [&](const WorkOrder& order, Display& display) {
    if (!ranks && order.gpu_of_rank.size() > 1) ranks.emplace(order.gpu_of_rank.size(), workers.address());
    if (ranks) return ranks->execute(order, display);
    World alone;
    return lead_ranks(alone, workers, order, display);
  });
}

// Rank 0 returns conclude(exit status).
int run_as_rank(const planning::RunOptions& options, int size, const std::function<int(int)>& conclude) {
  handle_stop_signals(OnStop::record);
  planning::Workers workers;
  World world = World::join(size);
  std::vector<planning::RankInfo> ranks;
  const records::Inspection probe = planning::probe_gpus(&workers);
  for (const Json& rank : world.gather(planning::RankInfo::here(probe.gpus, probe.driver_fault)))
    ranks.push_back(rank);
  // The other ranks exit with 0: when a rank fails, a launcher kills all ranks and may lose rank 0's status.
  if (world.rank() != 0) {
    std::jthread helper = help_with_caches(options, options.run_folder() / "cache");
    return follow_leader(world, workers, [&] { helper.request_stop(); });
  }
  const int status = report_errors([&] {
    return plan_and_run(options, ranks, workers, [&](const WorkOrder& order, Display& display) {
      return lead_ranks(world, workers, order, display);
    });
  });
  // Conclude before dismissing the ranks: a launcher may kill this rank as soon as another has ended.
  const int concluded = report_errors([&] { return conclude(status); });
  dismiss_ranks(world);
  return world.broken() ? status : concluded;
}

}  // namespace

int run_folds_command(const planning::RunOptions& options) {
  const std::optional<int> size = World::launched_size(options.jobs.has_value());
  if (size > 1) return run_as_rank(options, *size, std::identity());
  planning::RunOptions local = options;
  if (size && !local.jobs) local.jobs = 1;
  return run_alone_or_launch(local);
}

int serve_as_job_rank(const planning::RunOptions& options) {
  handle_stop_signals(OnStop::record);
  const JobAttempt attempt{options.attempt_folder};
  const auto leave_status = [&](int status) {
    write_atomically(attempt.status, std::to_string(status));
    return exit_done;  // launchers print an error for any other status
  };
  const int size = World::launched_size(false).value_or(1);
  if (size > 1) return run_as_rank(options, size, leave_status);
  planning::RunOptions alone = options;
  alone.jobs = 1;
  return leave_status(report_errors([&] { return run_alone_or_launch(alone); }));
}

int summarize_command(const fs::path& run) {
  handle_stop_signals(OnStop::record);
  const int status = score_test_data(run);
  return std::max(status, publish_summary(run));
}

}  // namespace cleanfold::runner
