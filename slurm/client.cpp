#include "slurm/client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace cleanfold::slurm {
namespace {

constexpr double seconds_for_a_change = 120;

// Like run_command, with a limit: SLURM's commands retry for minutes when the controller is away.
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

std::string submit(const fs::path& script, const std::string& after) {
  Command command{{"sbatch", "--parsable"}};
  if (!after.empty()) command.arguments.push_back("--dependency=afterany:" + after);
  command.arguments.push_back(script);
  // Submitted from inside another job, the new one would inherit these wherever SLURM does not set them.
  for (const char* name : {"SLURM_ARRAY_JOB_ID", "SLURM_JOB_END_TIME", "SLURM_JOB_GPUS"}) {
    if (environment_variable(name)) command.variables[name] = "";
  }
  const Captured answer = ask(command, seconds_for_a_change);
  // "ID" or "ID;CLUSTER", after whatever the site's own filters print.
  const std::string last = answer.output.substr(answer.output.rfind('\n') + 1);
  std::string id = last.substr(0, last.find_first_not_of("0123456789"));
  if (!answer.exit.ok() || id.empty()) throw refusal("sbatch", answer);
  if (!answer.errors.empty()) log::info("{}", answer.errors);
  return id;
}

std::vector<QueuedJob> queued(const std::vector<std::string>& ids, double patience_seconds) {
  const Captured answer =
      ask({{"squeue", "--noheader", "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,STOPPED,COMPLETING",
            "--format=%i|%T|%L|%l|%R", fmt::format("--jobs={}", fmt::join(ids, ","))}},
          patience_seconds);
  // That is how squeue says that it has forgotten a job.
  if (!answer.exit.ok() && answer.errors.find("Invalid job id") == std::string::npos)
    throw refusal("squeue", answer);
  std::vector<QueuedJob> jobs;
  for (const std::string& line : split(answer.output, '\n')) {
    if (const auto cells = split(line, '|'); cells.size() >= 5)
      jobs.push_back({cells[0], cells[1], cells[2], cells[3], cells[4]});
  }
  return jobs;
}

void requeue(const std::string& id) {
  // Shielded, as the SIGTERM that it brings on the job may come before it has ended.
  const Captured answer =
      ask({.arguments = {"scontrol", "requeue", id}, .shielded = true}, seconds_for_a_change);
  if (!answer.exit.ok()) throw refusal("scontrol", answer);
}

}  // namespace cleanfold::slurm
