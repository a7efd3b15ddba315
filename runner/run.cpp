#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/summary.hpp"
#include "reports/table.hpp"
#include "runner/plan/reconcile.hpp"
#include "runner/ranks/launch.hpp"
#include "runner/ranks/rank.hpp"
#include "runner/signals.hpp"
#include "runner/worker_program.hpp"

namespace cleanfold {
namespace {

using Execute = std::function<int(const Order&, Display&)>;

// Plans the run, has `execute` train what is left of it, and prints the result.
int conduct(const RunOptions& options, std::vector<RankInfo> ranks, const Execute& execute) {
  const fs::path folder = options.run_folder();
  const Plan plan = make_plan(options, {.default_cache = folder / "cache", .ranks = std::move(ranks)});
  const std::vector<FoldKey> chosen = commit_plan(plan, options);
  log::info("{}", trim(describe_plan(plan, /*in_full=*/false)));

  Order order{folder.string(), {}, plan.gpu_of_rank};
  int status = exit_done;
  for (const FoldKey& key : chosen) {
    const FoldFiles files(folder, key);
    if (!is_settled(files)) {
      order.folds.push_back(key);
    } else if (read_json(files.result).at("status") == "failed") {
      log::warn("{} failed earlier and would again; use --amend with the advised setting, or --restart",
                key.name());
      status = exit_failed;
    }
  }
  if (const std::size_t settled = chosen.size() - order.folds.size(); settled > 0) {
    log::info("{} of {} finished already", settled, count_of(chosen.size(), "fold"));
  }
  handle_stop_signals(OnStop::record);
  if (!order.folds.empty()) {
    Display display(folder);
    status = std::max(status, execute(order, display));
  }

  const int written = report_errors([&] {
    const Lease lease = lease_run(folder);
    fmt::print("{}", summary_table(write_summary(RunRecord::read(folder))));
    std::fflush(stdout);
    return exit_done;
  });
  log::info(
      "{} {}",
      status == exit_stopped ? "Stopped early; run the same command again to continue" : "Results are in",
      display_path(folder));
  return std::max(status, std::min(written, exit_failed));
}

int run_alone_or_launch(const RunOptions& options) {
  handle_stop_signals(OnStop::exit);
  return conduct(options, {}, [](const Order& order, Display& display) {
    if (order.gpu_of_rank.size() > 1) return launch_ranks(order, display);
    World alone;
    return lead_ranks(alone, order, display);
  });
}

int run_as_rank(const RunOptions& options, int size) {
  handle_stop_signals(OnStop::record);
  World world = World::join(size);
  std::vector<RankInfo> ranks;
  for (const Json& rank : world.gather(RankInfo::here(visible_gpus()))) ranks.push_back(rank);
  // The others end with 0, as a launcher kills all ranks when one fails and may then lose its status.
  if (world.rank() != 0) return follow_leader(world);
  const int status = report_errors([&] {
    return conduct(options, ranks,
                   [&](const Order& order, Display& display) { return lead_ranks(world, order, display); });
  });
  dismiss_ranks(world);
  return status;
}

}  // namespace

int run_folds_command(const RunOptions& options) {
  const std::optional<int> size = World::launched_size(options.jobs.has_value());
  if (size > 1) return run_as_rank(options, *size);
  RunOptions local = options;
  if (size && !local.jobs) local.jobs = 1;
  return run_alone_or_launch(local);
}

}  // namespace cleanfold
