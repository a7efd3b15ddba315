#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "records/channel.hpp"

namespace cleanfold::runner {

/// The ranks of a run, and the only code that calls MPI. Nothing here spins while it waits, and messages
/// between two ranks arrive in order.
class World {
 public:
  /// One rank, without MPI.
  World();
  /// Starts MPI. Throws InputError if MPI has a different number of ranks than the launcher started. If the
  /// other ranks do not join, ends the process after some minutes, or soon after a stop is requested.
  static World join(int expected_size);
  World(World&&) noexcept;
  ~World();

  /// How many ranks mpirun or srun started, if this process is one of them. A command run in the shell of one
  /// task is not a rank. Throws InputError for several srun tasks that MPI could not connect, unless
  /// `wants_own_ranks` says that this process starts its own ranks.
  static std::optional<int> launched_size(bool wants_own_ranks);
  static std::string library_version();
  /// The variables that keep Open MPI from probing the network when all ranks are on one host.
  static std::map<std::string, std::string> single_host_variables();
  /// $HOME, or a stand-in: Open MPI does not start without one.
  static std::string home_folder();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Never blocks; a rank may send to itself.
  void send(int rank, const records::Message& message);
  struct Received {
    int from;
    records::Message message;
  };
  std::optional<Received> receive();
  /// On rank 0, every rank's value; elsewhere nothing.
  std::vector<Json> gather(const Json& value);

  /// Call this when a rank is lost, because MPI_Finalize would then wait for ever.
  void mark_broken() { broken_ = true; }
  bool broken() const { return broken_; }

 private:
  struct Mpi;
  std::unique_ptr<Mpi> mpi_;
  int rank_ = 0;
  int size_ = 1;
  bool broken_ = false;
  std::deque<records::Message> to_self_;
};

}  // namespace cleanfold::runner
