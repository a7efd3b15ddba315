#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <set>

#include "base/console.hpp"
#include "base/gpu_driver.hpp"
#include "base/text.hpp"
#include "planning/worker_program.hpp"
#include "records/checkup.hpp"
#include "runner/commands/commands.hpp"
#include "runner/job/launcher.hpp"
#include "runner/ranks/launch.hpp"
#include "runner/ranks/world.hpp"
#include "slurm/client.hpp"

namespace cleanfold::runner {
namespace {

using Checkups = std::vector<records::Checkup>;

// Runs the command and parses the last JSON list in its output, where libraries may also print. The timeout
// is needed because a broken driver or network hangs more often than it fails.
Json answer_of(Command command, std::string* output = nullptr) {
  constexpr int patience_seconds = 300;  // CUDA's libraries are slow to load from a cold file server
  constexpr int timed_out = 124;
  const std::string program = command.arguments.front();
  command.arguments.insert(command.arguments.begin(),
                           {"timeout", "--foreground", "-k", "5", std::to_string(patience_seconds)});
  command.blocks_stop_signals = false;
  const Captured run = run_command(command);
  if (output != nullptr) *output = run.output;
  std::vector<std::string> lines = split(run.output, '\n');
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with('['); });
  if (run.exit.ok()) return parse_json(lines.empty() ? run.output : lines.back(), program);
  if (run.exit.code == timed_out)
    throw std::runtime_error(fmt::format("{} did not end within {} s", program, patience_seconds));
  throw std::runtime_error(fmt::format("{} ended with {}: {}", program, run.exit.describe(),
                                       fmt::join(split(trim(run.errors).substr(0, 600), '\n'), " ")));
}

Checkups ask_worker(const std::string& kind, std::size_t number) {
  Checkups found;
  std::string output;
  const records::Checkup whole =
      records::Checkup::of(kind == "cuda" ? fmt::format("cuda:{}", number) : kind, "the worker", [&] {
        Command command = planning::worker_command({"doctor", kind, std::to_string(number)});
        command.variables = {{"NCCL_DEBUG", "WARN"}};
        answer_of(command, &output).get_to(found);
        return "";
      });
  for (records::Checkup& checkup : found) {
    const std::size_t reason = output.find("NCCL WARN");
    if (checkup.outcome == "failed" && reason != std::string::npos)
      checkup.detail += "; " + output.substr(reason, output.find('\n', reason) - reason);
  }
  return whole.outcome == "passed" ? found : Checkups{whole};
}

std::string connect_ranks(Command launcher) {
  launcher.arguments.insert(launcher.arguments.end(), {executable_path(), doctor_rank_command});
  const auto hosts = answer_of(launcher).get<std::vector<std::string>>();
  return fmt::format("{} connected {} on {}", launcher.arguments.front(), count_of(hosts.size(), "rank"),
                     count_of(std::set(hosts.begin(), hosts.end()).size(), "host"));
}

records::Checkup try_slurm() {
  if (!environment_variable("SLURM_JOB_ID")) {
    return {
        "slurm", "the launcher", "skipped",
        fmt::format("not in a job{}; on a cluster, run this in one: sbatch -W -N 2 --gres=gpu:2 --wrap "
                    "'cleanfold doctor'",
                    slurm::srun_lacks_pmix() ? ", and srun has no PMIx here, so jobs will use mpirun" : "")};
  }
  records::Checkup checkup = records::Checkup::of("slurm", "the launcher", [] {
    return connect_ranks(launcher_command("auto", environment_variable("SLURM_NTASKS")));
  });
  if (checkup.outcome == "failed") checkup.detail += "; try the other slurm.launcher";
  return checkup;
}

Checkups try_devices(const records::Inspection& machine) {
  std::vector<std::future<Checkups>> workers;
  const std::size_t gpus = machine.gpus.size();
  workers.push_back(std::async(std::launch::async, ask_worker, "cpu", 0));
  for (std::size_t gpu = 0; gpu < gpus; ++gpu)
    workers.push_back(std::async(std::launch::async, ask_worker, "cuda", gpu));
  Checkups checkups;
  for (auto& worker : workers) std::ranges::copy(worker.get(), std::back_inserter(checkups));

  if (const std::string fault = machine.driver_fault; !fault.empty()) {
    checkups.push_back({"cuda", "the driver", "failed", fault + "; check nvidia-smi"});
  } else if (gpus == 0) {
    checkups.push_back({"cuda", "training", "skipped",
                        machine.versions.contains("cuda") ? "no GPU is visible" : "built without CUDA"});
  } else if (!NvidiaHost::here().mig_slices().empty()) {
    checkups.push_back({"nccl", "all-reduce", "skipped", "MIG slices cannot share a fold"});
  } else {
    // NCCL is checked last, because a GPU may allow only one process at a time.
    std::ranges::copy(ask_worker("nccl", gpus), std::back_inserter(checkups));
  }
  return checkups;
}

std::string as_text(const Json& report) {
  std::vector<std::string> versions;
  for (const auto& [name, value] : report.at("versions").items()) {
    if (value.is_string()) versions.push_back(name + ' ' + value.get<std::string>());
  }
  std::string text =
      fmt::format("{}\ncpu: {}\n", fmt::join(versions, ", "), report.at("processor").get<std::string>());
  int index = 0;
  for (const Json& gpu : report.at("gpus")) {
    text += fmt::format("cuda:{}: {}, {}\n", index++, gpu.at("name").get<std::string>(),
                        format_bytes(gpu.at("memory_bytes")));
  }
  text += '\n';
  for (const records::Checkup checkup : report.at("checks")) {
    text +=
        fmt::format("{:8}{:8}{:36}{:5.1f} s  {}\n", checkup.outcome == "failed" ? "FAILED" : checkup.outcome,
                    checkup.subject, checkup.name, checkup.seconds, checkup.detail);
  }
  return fmt::format("{}\n{}\n", text, report.at("verdict").get<std::string>());
}

}  // namespace

int doctor_command(bool as_json) {
  const double began = steady_seconds();
  records::Inspection machine;
  Checkups checkups = {records::Checkup::of("worker", "loading LibTorch", [&] {
    machine = planning::inspect_with_worker({});
    return planning::worker_command({}).arguments.front();
  })};
  if (checkups.front().outcome == "passed")
    std::ranges::copy(try_devices(machine), std::back_inserter(checkups));
  checkups.push_back(
      records::Checkup::of("mpi", "ranks on this host", [] { return connect_ranks(local_mpirun(2)); }));
  checkups.push_back(try_slurm());

  const auto failed = std::ranges::count(checkups, "failed", &records::Checkup::outcome);
  const auto tried = failed + std::ranges::count(checkups, "passed", &records::Checkup::outcome);
  Json versions = {{"cleanfold", version()}, {"mpi", World::library_version()}};
  versions.update(machine.versions);
  const double seconds = steady_seconds() - began;
  const Json report = {
      {"ok", failed == 0},
      {"verdict", failed == 0
                      ? fmt::format("All {} checks passed, in {}.{}", tried, format_seconds(seconds),
                                    machine.gpus.empty() ? " No GPU was tried." : "")
                      : fmt::format("{} of {} checks FAILED. Do not rely on what failed; paste all of this "
                                    "into a report to your site or to cleanfold.",
                                    failed, tried)},
      {"seconds", seconds},
      {"versions", versions},
      {"processor", processor_name()},
      {"gpus", machine.gpus},
      {"checks", checkups}};
  console::write(as_json ? json_document(report) : as_text(report));
  return failed == 0 ? exit_done : exit_failed;
}

int serve_as_doctor_rank() {
  const int size = World::launched_size(false).value_or(1);
  World world = size > 1 ? World::join(size) : World();
  const std::vector<Json> hosts = world.gather(host_name());
  if (world.rank() == 0) console::write(json_line(hosts) + '\n');
  return exit_done;
}

}  // namespace cleanfold::runner
