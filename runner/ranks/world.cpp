#include "runner/ranks/world.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <list>
#include <set>
#include <thread>

#include "base/files.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "runner/exit_status.hpp"
#include "runner/signals.hpp"
#include "slurm/this_step.hpp"

namespace cleanfold::runner {
namespace {

constexpr unsigned seconds_to_finalize = 60;
constexpr double seconds_to_join = 300;
constexpr double seconds_to_join_after_a_stop = 5;

std::optional<int> number_in(const char* variable) {
  const auto text = environment_variable(variable);
  return text ? std::optional(static_cast<int>(std::strtol(text->c_str(), nullptr, 10))) : std::nullopt;
}

// mpirun and its daemons wait for an unreachable host for as long as TCP retries, and mpirun ignores SIGTERM
// meanwhile. So this rank's launcher is killed if it outlives the rank by ten seconds.
void limit_launchers_wait() {
  const std::set<std::string> launchers = {"mpirun", "mpiexec", "prterun", "prted", "orterun", "orted"};
  const std::string parent = std::to_string(::getppid());
  std::string name;
  std::ifstream("/proc/" + parent + "/comm") >> name;
  if (!launchers.contains(name)) return;
  try {
    const Descriptor nothing = open_file("/dev/null", O_RDWR);
    Process(
        {.arguments = {"/bin/sh", "-c",
                       "(for _ in 0 1 2 3 4 5 6 7 8 9; do sleep 1; kill -0 $0 || exit; done; kill -9 $0) &",
                       parent},
         .descriptors = {{0, nothing.get()}, {1, nothing.get()}, {2, nothing.get()}},
         .blocks_stop_signals = true})
        .wait();
  } catch (const std::system_error& error) {
    log::warn("{} may have to be killed by hand: {}", name, error.what());
  }
}

// MPI_Init waits for every rank and cannot be interrupted, so a timeout exits the process. Nothing has been
// written yet.
std::jthread limit_wait_for_ranks(int size) {
  return std::jthread([size](const std::stop_token& joined) {
    const double start = steady_seconds();
    double end = start + seconds_to_join;
    for (; steady_seconds() < end; sleep_seconds(0.002)) {
      if (joined.stop_requested()) return;
      if (stop_requested()) end = std::min(end, steady_seconds() + seconds_to_join_after_a_stop);
    }
    log::error(
        "expected {} ranks to start together, and after {} some have not. Every task of the launcher must "
        "run this command; to run it from one task alone, give the number of ranks with -j",
        size, format_seconds(end - start));
    ::_exit(stop_requested() ? exit_stopped : exit_failed);
  });
}

}  // namespace

struct World::Mpi {
  struct Transfer {
    int peer;
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;

    bool finished() {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    }
  };

  std::list<Transfer> sends;
  std::optional<Transfer> receive;  // one at a time, which keeps the order
};

World::World() = default;
World::World(World&&) noexcept = default;

World World::join(int expected_size) {
  if (number_in("OMPI_COMM_WORLD_LOCAL_SIZE") == expected_size || number_in("SLURM_STEP_NUM_NODES") == 1) {
    for (const auto& [name, value] : single_host_variables())
      ::setenv(name.c_str(), value.c_str(), /*replace=*/0);
  }
  ::setenv("HOME", home_folder().c_str(), /*replace=*/1);
  const std::jthread limit = limit_wait_for_ranks(expected_size);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  World world;
  world.mpi_ = std::make_unique<Mpi>();
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size_);
  if (world.size_ != expected_size) {
    throw InputError(
        fmt::format("the launcher started {} processes, but MPI sees {}: they belong to different MPI "
                    "libraries. Use srun --mpi=pmix or the mpirun of {}, or build cleanfold against the "
                    "site's MPI",
                    expected_size, world.size_, library_version()));
  }
  return world;
}

World::~World() {
  if (!mpi_) return;
  if (broken_) {
    [[maybe_unused]] const Mpi* in_flight = mpi_.release();  // MPI may still write to its buffers
    limit_launchers_wait();
    return;
  }
  ::alarm(seconds_to_finalize);  // all results are on disk; a host that is lost now must not hold the job
  while (!mpi_->sends.empty()) {
    receive();
    sleep_seconds(0.001);
  }
  MPI_Finalize();
  ::alarm(0);
}

std::optional<int> World::launched_size(bool wants_own_ranks) {
  if (const auto size = number_in("OMPI_COMM_WORLD_SIZE")) return size;
  const auto tasks = number_in("SLURM_STEP_NUM_TASKS");
  const bool connected = number_in("PMIX_RANK") || number_in("PMI_RANK");
  if (tasks > 1 && !connected && wants_own_ranks) return std::nullopt;
  if (tasks > 1 && (wants_own_ranks || slurm::this_step_is_interactive()) &&
      !slurm::other_tasks_take_part()) {
    log::info("Only one of the step's {} tasks runs this command, so it starts its own ranks on this node.",
              *tasks);
    return std::nullopt;
  }
  if (connected) return tasks ? tasks : number_in("PMI_SIZE");
  if (tasks > 1) {
    throw InputError(
        fmt::format("srun started {} tasks that MPI cannot connect; use srun --mpi=pmix, or mpirun. In an "
                    "interactive step, give the number of ranks with -j",
                    *tasks));
  }
  return std::nullopt;
}

std::string World::library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string all = text.data();
  return all.substr(0, all.find_first_of(",\n"));
}

std::map<std::string, std::string> World::single_host_variables() {
  const bool old = library_version().starts_with("Open MPI v4");
  return {{"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_btl", old ? "self,vader" : "self,sm"}};
}

std::string World::home_folder() {
  return environment_variable("HOME").value_or("/");
}

void World::send(int rank, const records::Message& message) {
  if (rank == rank_) {
    to_self_.push_back(message);
    return;
  }
  Mpi::Transfer& transfer = mpi_->sends.emplace_back(rank, records::encode_message(message));
  if (transfer.bytes.size() > INT_MAX) throw std::runtime_error("a message between ranks is over 2 GB");
  MPI_Isend(transfer.bytes.data(), static_cast<int>(transfer.bytes.size()), MPI_BYTE, rank, 0, MPI_COMM_WORLD,
            &transfer.request);
}

std::optional<World::Received> World::receive() {
  if (!to_self_.empty()) {
    Received received{rank_, std::move(to_self_.front())};
    to_self_.pop_front();
    return received;
  }
  if (!mpi_) return std::nullopt;
  mpi_->sends.remove_if([](Mpi::Transfer& transfer) { return transfer.finished(); });
  if (!mpi_->receive) {
    int arrived = 0;
    MPI_Status status;
    // The first probe may only move a message into MPI's queue without reporting it.
    for (int probes = 0; probes < 2 && arrived == 0; ++probes)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    Mpi::Transfer& transfer = mpi_->receive.emplace(status.MPI_SOURCE, std::string(count, '\0'));
    MPI_Irecv(transfer.bytes.data(), count, MPI_BYTE, transfer.peer, 0, MPI_COMM_WORLD, &transfer.request);
  }
  if (!mpi_->receive->finished()) return std::nullopt;
  Received received{mpi_->receive->peer, records::decode_message(mpi_->receive->bytes)};
  mpi_->receive.reset();
  return received;
}

std::vector<Json> World::gather(const Json& value) {
  send(0, records::message::Gathered{value});
  std::vector<Json> values(rank_ == 0 ? size_ : 0);
  for (std::size_t missing = values.size(); missing > 0;) {
    if (auto received = receive()) {
      values[received->from] = std::get<records::message::Gathered>(received->message).content;
      --missing;
    } else {
      sleep_seconds(0.002);
    }
  }
  return values;
}

}  // namespace cleanfold::runner
