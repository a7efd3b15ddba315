#include "slurm/client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "slurm/environment.hpp"

namespace cleanfold::slurm {
namespace {

constexpr double seconds_for_a_change = 120;
constexpr double seconds_for_a_question = 10;

// Like run_command, with a timeout: SLURM's commands retry for minutes when the controller is unreachable.
Captured ask(Command command, double seconds) {
  const std::string name = command.arguments.front();
  const Descriptor output(::memfd_create("output", MFD_CLOEXEC));
  const Descriptor errors(::memfd_create("errors", MFD_CLOEXEC));
  command.descriptors = {{1, output.get()}, {2, errors.get()}};
  std::optional<Process> process;
  try {
    process.emplace(command);
  } catch (const std::system_error& error) {
    throw Error(error.code() == std::errc::no_such_file_or_directory ? name + " is not on PATH"
                                                                     : error.what());
  }
  for (const double end = steady_seconds() + seconds; !process->poll(); sleep_seconds(0.01)) {
    if (steady_seconds() > end) throw Error(fmt::format("{} gave no answer in {:g} s", name, seconds));
  }
  const auto contents = [](const Descriptor& file) {
    return std::string(trim(read_file(fmt::format("/proc/self/fd/{}", file.get()))));
  };
  return {process->wait(), contents(output), contents(errors)};
}

Error refusal(std::string_view name, const Captured& answer) {
  return Error(answer.errors.empty() ? fmt::format("{} ended with {}", name, answer.exit.describe())
                                     : answer.errors);
}

}  // namespace

std::string job_label(const std::string& id, const std::string& cluster) {
  return cluster.empty() ? id : fmt::format("{} on cluster {}", id, cluster);
}

void submit(const fs::path& script, Jobs& jobs) {
  Command command{{"sbatch", "--parsable"}, without_this_job()};
  command.variables.merge(without_overrides(read_file(script)));
  if (!jobs.ids.empty())
    command.arguments.push_back(fmt::format("--dependency=afterany:{}", fmt::join(jobs.ids, ":")));
  if (!jobs.cluster.empty()) command.arguments.push_back("--clusters=" + jobs.cluster);
  command.arguments.push_back(script);
  const Captured answer = ask(command, seconds_for_a_change);
  // "ID" or "ID;CLUSTER", after whatever the site's own filters print.
  const std::string last = answer.output.substr(answer.output.rfind('\n') + 1);
  const std::string id = last.substr(0, last.find_first_not_of("0123456789"));
  if (!answer.exit.ok() || id.empty()) throw refusal("sbatch", answer);
  if (!answer.errors.empty()) log::info("{}", answer.errors);
  jobs.ids.push_back(id);
  if (last.starts_with(id + ';')) jobs.cluster = last.substr(id.size() + 1);
}

std::vector<QueuedJob> queued(const Jobs& jobs, double patience_seconds) {
  Command command{
      {"squeue", "--noheader", "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,STOPPED,COMPLETING",
       "--format=%i|%T|%L|%l|%R", fmt::format("--jobs={}", fmt::join(jobs.ids, ","))},
      without_filters()};
  if (!jobs.cluster.empty()) command.arguments.push_back("--clusters=" + jobs.cluster);
  const Captured answer = ask(command, patience_seconds);
  // "Invalid job id" is no error: squeue prints it for a job that ended and has been purged.
  if (!answer.exit.ok() && answer.errors.find("Invalid job id") == std::string::npos)
    throw refusal("squeue", answer);
  std::vector<QueuedJob> found;
  for (const std::string& line : split(answer.output, '\n')) {
    if (const auto cells = split(line, '|'); cells.size() >= 5)
      found.push_back({cells[0], cells[1], cells[2], cells[3], cells[4]});
  }
  return found;
}

void requeue(const std::string& id) {
  // Shielded, because the requeue sends SIGTERM to the job, possibly before scontrol has exited.
  const Captured answer = ask(
      {.arguments = {"scontrol", "requeue", id}, .variables = without_filters(), .blocks_stop_signals = true},
      seconds_for_a_change);
  if (!answer.exit.ok()) throw refusal("scontrol", answer);
}

bool srun_lacks_pmix() {
  const auto says = [](const Captured& answer, std::string_view text) {
    return lower(answer.output + answer.errors).find(text) != std::string::npos;
  };
  try {
    const Captured listed = ask({{"srun", "--mpi=list"}, without_this_job()}, seconds_for_a_question);
    if (!listed.exit.ok()) return false;
    if (!says(listed, "pmix")) return true;
    // The list includes plug-ins whose library is missing. srun loads the plug-in before it requests an
    // allocation, so --test-only detects that.
    return says(
        ask({{"srun", "--mpi=pmix", "--test-only", "/bin/true"}, without_this_job()}, seconds_for_a_question),
        "invalid mpi type");
  } catch (const Error&) {
    return false;
  }
}

void run_step(const Command& command) {
  const Captured answer = ask(command, seconds_for_a_change);
  if (!answer.exit.ok()) throw refusal("srun", answer);
}

}  // namespace cleanfold::slurm
