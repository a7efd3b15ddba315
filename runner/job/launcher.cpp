#include "runner/job/launcher.hpp"

#include <fcntl.h>

#include <csignal>

#include "base/log.hpp"
#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "runner/exit_status.hpp"
#include "runner/ranks/launch.hpp"
#include "runner/signals.hpp"
#include "slurm/client.hpp"
#include "slurm/environment.hpp"

namespace cleanfold::runner {
namespace {

constexpr double seconds_to_wind_up = 20;

// Pre-emption and `scancel --signal` reach only a job's steps, and mpirun's ranks on this node are in no
// step. This idle step exists to be killed by such a signal, which makes the signal detectable.
class SignalCatcher {
 public:
  SignalCatcher() {
    auto [mine, theirs] = socket_pair();
    const Descriptor nothing = open_file("/dev/null", O_WRONLY);
    step_.emplace(Command{.arguments = {"srun", "--overlap", "--nodes=1", "--ntasks=1", "--mpi=none",
                                        "--job-name=signals", "/bin/cat"},
                          .variables = slurm::without_outer_step(),
                          .descriptors = {{0, theirs.get()}, {1, nothing.get()}, {2, nothing.get()}}});
    input_ = std::move(mine);
  }
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;
  ~SignalCatcher() {
    input_ = Descriptor();
    for (int looks = 0; looks < 100 && !step_->poll(); ++looks) sleep_seconds(0.02);
  }

  bool caught() { return step_->poll().value_or(Exit()).code > 128; }

 private:
  Descriptor input_;
  std::optional<Process> step_;
};

// With --mpi=pmix, srun fails where SLURM has no PMIx, and a lone rank needs none.
Command srun_command(const std::optional<std::string>& ranks) {
  Command command{.arguments = {"srun", ranks == "1" ? "--mpi=none" : "--mpi=pmix", "--kill-on-bad-exit=1",
                                "--export=ALL"},
                  .variables = slurm::without_outer_step(),
                  .blocks_stop_signals = true};
  // Some versions of srun do not inherit this option from the job.
  if (const auto cpus = environment_variable("SLURM_CPUS_PER_TASK"))
    command.arguments.push_back("--cpus-per-task=" + *cpus);
  if (ranks) command.arguments.insert(command.arguments.end(), {"-n", *ranks});
  return command;
}

Command mpirun_command(const std::optional<std::string>& ranks) {
  Command command{.arguments = {mpirun_program(), "--oversubscribe", "--bind-to", "none"},
                  .variables = mpirun_variables(),
                  .blocks_stop_signals = true};
  if (ranks) command.arguments.insert(command.arguments.end(), {"-n", *ranks});
  return command;
}

// Test srun again inside the job: compute nodes may differ from the login node, and a user's own script was
// never checked.
std::string working_launcher(const std::optional<std::string>& ranks) {
  if (ranks == "1") return "srun";
  Command trial = srun_command(ranks);
  trial.arguments.insert(trial.arguments.end(), {"--job-name=trial", "--input=none", "/bin/true"});
  try {
    slurm::run_step(trial);
    return "srun";
  } catch (const slurm::Error& error) {
    log::info("mpirun starts the ranks, as srun --mpi=pmix does not work here ({})",
              split(error.what(), '\n').front());
    return "mpirun";
  }
}

Exit supervise(Command command, const JobAttempt& attempt, bool catch_signals) {
  const Descriptor nothing = open_file("/dev/null", O_RDONLY);
  command.descriptors = {{0, nothing.get()}};
  std::optional<SignalCatcher> catcher;
  if (catch_signals) catcher.emplace();
  Process launcher(command);
  bool passed_on = false;
  double give_up_at = INFINITY;
  for (; !launcher.poll(); sleep_seconds(0.1)) {
    if (!passed_on && (stop_requested() || (catcher && catcher->caught()))) {
      passed_on = true;
      try {
        write_atomically(attempt.stop, "", Durability::unsynced);
      } catch (const std::system_error&) {
        launcher.signal(SIGKILL);  // if this file cannot be written, neither can a checkpoint
      }
    }
    // A launcher may wait for ever for the ranks of a host that is lost.
    if (std::isinf(give_up_at) && exists_now(attempt.status))
      give_up_at = steady_seconds() + seconds_to_wind_up;
    if (steady_seconds() > give_up_at) launcher.signal(SIGKILL);
  }
  return launcher.wait();
}

}  // namespace

Command launcher_command(const std::string& asked, const std::optional<std::string>& ranks) {
  const std::string launcher = asked == "auto" ? working_launcher(ranks) : asked;
  return launcher == "srun" ? srun_command(ranks) : mpirun_command(ranks);
}

std::optional<int> run_on_allocation(const planning::RunOptions& options, const std::string& asked) {
  const auto ranks = options.jobs ? std::to_string(*options.jobs) : environment_variable("SLURM_NTASKS");
  Command command = launcher_command(asked, ranks);
  const std::string launcher = command.arguments.front() == "srun" ? "srun" : "mpirun";
  const JobAttempt attempt{options.job_folder / ("attempt-" + unique_token())};
  fs::create_directories(attempt.folder);
  std::vector<std::string>& words = command.arguments;
  words.insert(words.end(), {executable_path(), job_rank_command, "--folder", options.job_folder});
  for (const auto& group : options.arguments()) words.insert(words.end(), group.begin(), group.end());
  words.insert(words.end(), {"--attempt", attempt.folder});
  const Exit exit = supervise(command, attempt, launcher == "mpirun");
  const std::optional<Json> status = read_json_if_present(attempt.status);
  std::error_code ignored;
  fs::remove_all(attempt.folder, ignored);
  if (status) return status->get<int>();
  if (exit.code == exit_stopped) return exit_stopped;  // a single rank that is still planning exits at once
  log::error("{} ended with {} before rank 0 did. If the ranks never started, try slurm.launcher = \"{}\"",
             launcher, exit.describe(), launcher == "srun" ? "mpirun" : "srun");
  return std::nullopt;
}

}  // namespace cleanfold::runner
