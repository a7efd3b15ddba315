#include "planning/worker_program.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/gpu_driver.hpp"
#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::planning {

Command worker_command(const std::vector<std::string>& arguments) {
  Command command{{environment_variable("CLEANFOLD_WORKER")
                       .value_or(executable_path().parent_path() / "cleanfold-worker")}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

Workers::Workers(std::string address) : address_(std::move(address)), may_replace_(!address_.empty()) {
  if (address_.empty()) start_template();
}

void Workers::start_template() {
  address_.clear();
  own_.reset();
  if (environment_variable("CLEANFOLD_WORKER")) return;
  try {
    address_ = own_.emplace(worker_command({}).arguments.front()).address();
  } catch (const std::system_error&) {
    return;  // if the program itself is broken, the first worker reports that
  }
}

std::unique_ptr<Child> Workers::start(const Command& command, double patience) {
  while (!address_.empty()) {
    Forked forked = fork_from(address_, command, patience);
    may_replace_ |= forked.child != nullptr;
    if (forked.child) return std::move(forked.child);
    if (!forked.template_is_gone) break;
    std::exchange(may_replace_, false) ? start_template() : address_.clear();
  }
  return std::make_unique<Process>(command);
}

void Workers::dismiss() {
  address_.clear();
  if (own_) own_->dismiss();
}

records::Inspection inspect_with_worker(const std::vector<records::ModelRequest>& models, Workers* workers) {
  constexpr double patience = 120;  // seconds; loading LibTorch again would be no quicker
  Command command = worker_command({"inspect"});
  command.blocks_stop_signals = true;
  Start start;
  if (workers != nullptr) start = [&](const Command& full) { return workers->start(full, patience); };
  Captured run = run_command(command, json_line(models), start);
  if (!run.exit.known) run = run_command(command, json_line(models));
  if (!run.exit.ok()) {
    throw InputError(fmt::format("{} ended with {} while it tried the models{}{}", command.arguments.front(),
                                 run.exit.describe(), run.errors.empty() ? "" : ": ", trim(run.errors)));
  }
  records::Inspection answer = parse_json(split(trim(run.output), '\n').back(), command.arguments.front());
  if (answer.cleanfold != version()) {
    throw InputError(fmt::format("{} is version {}, and cleanfold {}; install both together",
                                 command.arguments.front(), answer.cleanfold, version()));
  }
  return answer;
}

records::Inspection probe_gpus(Workers* workers) {
  const NvidiaHost host = NvidiaHost::here();
  if (!host.device_files && !host.card && !environment_variable("CLEANFOLD_WORKER")) return {};
  return inspect_with_worker({}, workers);
}

Json visible_gpus() {
  return probe_gpus().gpus;
}

std::string best_device() {
  const records::Inspection probe = probe_gpus();
  if (probe.driver_fault.empty()) return probe.gpus.empty() ? "cpu" : "cuda";
  throw InputError(fmt::format(
      "{} has a GPU that CUDA cannot use ({}); check nvidia-smi and the driver, or do without it: "
      "CUDA_VISIBLE_DEVICES=-1",
      host_name(), probe.driver_fault));
}

}  // namespace cleanfold::planning
