#include "runner/ranks/launch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "base/machine.hpp"
#include "runner/exit_status.hpp"
#include "runner/ranks/rank.hpp"
#include "runner/signals.hpp"
#include "slurm/environment.hpp"

namespace cleanfold::runner {
namespace {

constexpr const char* template_variable = "CLEANFOLD_TEMPLATE";
constexpr double seconds_to_wind_up = 20;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    read = Descriptor(ends[0]);
    write = Descriptor(ends[1]);
  }
  Descriptor read, write;
};

bool readable(int descriptor, int milliseconds) {
  pollfd watched{descriptor, POLLIN, 0};
  return ::poll(&watched, 1, milliseconds) > 0;
}

void write_line(int descriptor, const Json& value) {
  const std::string line = json_line(value) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t count = ::write(descriptor, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) return;  // the reader is gone, which the closed input pipe shows too
    if (count > 0) rest.remove_prefix(count);
  }
}

}  // namespace

std::string mpirun_program() {
  const std::string built_with = CLEANFOLD_MPIEXEC;
  return environment_variable("CLEANFOLD_MPIRUN").value_or(fs::exists(built_with) ? built_with : "mpirun");
}

Variables mpirun_variables() {
  Variables variables = slurm::without_outer_step();
  variables.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                    {"HOME", World::home_folder()}});
  return variables;
}

Command local_mpirun(std::size_t ranks) {
  Command command{{mpirun_program(), "-n", std::to_string(ranks), "--oversubscribe", "--bind-to", "none"},
                  World::single_host_variables()};
  command.variables.merge(mpirun_variables());
  // Inside a SLURM job, mpirun would otherwise spread the ranks over its nodes.
  for (const char* name : {"PRTE_MCA_ras", "PRTE_MCA_plm", "OMPI_MCA_ras", "OMPI_MCA_plm"})
    command.variables[name] = "^slurm";
  // If Open MPI links UCX, UCX spends 0.4 s patching the C library for a network that is not used here.
  command.variables["UCX_MEM_EVENTS"] = environment_variable("UCX_MEM_EVENTS").value_or("no");
  command.blocks_stop_signals = true;
  return command;
}

LaunchedRanks::LaunchedRanks(std::size_t count, const std::string& template_address) {
  Pipe orders;
  Pipe events;
  Command command = local_mpirun(count);
  command.arguments.insert(command.arguments.end(), {executable_path(), launched_rank_command});
  command.variables[template_variable] = template_address;
  command.descriptors = {{STDIN_FILENO, orders.read.get()}, {STDOUT_FILENO, events.write.get()}};
  mpirun_.emplace(command);
  orders_ = std::move(orders.write);
  events_ = std::move(events.read);
}

LaunchedRanks::~LaunchedRanks() {
  if (!dismissed_) orders_ = Descriptor();  // mpirun complains if stdin closes after its rank has ended
  const double give_up_at = steady_seconds() + seconds_to_wind_up;
  while (!mpirun_->poll() && steady_seconds() < give_up_at) sleep_seconds(0.001);
}

int LaunchedRanks::execute(const WorkOrder& order, Display& display) {
  write_line(orders_.get(), order);
  bool began = false;
  std::string pending;
  for (std::array<char, 4096> block{};;) {
    if (stop_requested()) orders_ = Descriptor();
    display.refresh();
    if (!readable(events_.get(), 50)) {
      if (mpirun_->poll()) break;
      continue;
    }
    const ssize_t count = ::read(events_.get(), block.data(), block.size());
    if (count <= 0) break;
    pending.append(block.data(), count);
    for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
      const Json line = Json::parse(pending.substr(0, end), nullptr, false);
      began |= line.is_object();
      dismissed_ = line.contains("exit");
      if (dismissed_) return line.at("exit");
      display.show(line.is_object() ? line.get<Event>() : Event{.text = pending.substr(0, end)});
    }
  }
  const Exit exit = mpirun_->wait();
  display.show(
      {log::Level::error,
       began ? fmt::format("a rank was lost, and mpirun ended with {}", exit.describe())
             : fmt::format(
                   "{} could not start the ranks ({}). Set CLEANFOLD_MPIRUN to the mpirun of {}, or use -j 1",
                   mpirun_program(), exit.describe(), World::library_version())});
  return began ? exit_stopped : exit_failed;
}

int serve_as_launched_rank() {
  handle_stop_signals(OnStop::record);
  planning::Workers workers(environment_variable(template_variable).value_or(""));
  World world = World::join(World::launched_size(false).value_or(1));
  if (world.rank() != 0) return follow_leader(world, workers);
  const int status = report_errors([&] {
    std::string order;
    std::getline(std::cin, order);
    if (order.empty()) return exit_stopped;
    return lead_ranks(
        world, workers, parse_json(order, "the order").get<WorkOrder>(),
        [](const Event& event) { write_line(STDOUT_FILENO, event); },
        [] { return readable(STDIN_FILENO, 0); });
  });
  write_line(STDOUT_FILENO, {{"exit", status}});
  dismiss_ranks(world);
  return exit_done;  // mpirun prints an error banner for any other status
}

}  // namespace cleanfold::runner
