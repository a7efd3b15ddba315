#pragma once

#include "planning/worker_program.hpp"
#include "records/lease.hpp"
#include "runner/ranks/stage.hpp"
#include "runner/ranks/work_order.hpp"
#include "runner/ranks/world.hpp"

namespace cleanfold::runner {

/// Runs one rank's workers, a new process for each attempt, and survives their crashes and hangs.
///
/// The first rank of a process group is its leader. It takes the orchestrator's orders, holds the fold's
/// lease, watches the worker's progress and writes the result. records/messages.hpp has the protocol.
class Supervisor {
 public:
  Supervisor(World& world, planning::Workers& workers, records::RankConfig config)
      : world_(world), workers_(workers), config_(std::move(config)) {}

  void handle(const records::Message& news);
  /// `now` is the rank's clock.
  void tick(double now);
  /// Sleeps until the worker sends a message, or for at most `seconds`.
  void wait(double seconds) const;
  bool busy() const { return worker_.has_value(); }

 private:
  struct Worker {
    Worker(std::unique_ptr<Child> child, Descriptor socket)
        : process(std::move(child)), channel(std::move(socket)) {}
    std::unique_ptr<Child> process;
    records::Channel channel;
    std::int64_t oom_kills_before = 0;
    /// The job and later messages, held back while the caches are staged. Empty once the worker has its job.
    std::vector<records::Message> held;
    std::optional<records::AttemptReport> report;  // only the first report is kept
  };

  int leader() const { return world_.rank() - world_.rank() % config_.devices_per_fold; }
  bool leads() const { return leader() == world_.rank(); }
  void begin(const records::FoldKey& key);
  void start_worker(records::Job job);
  void wait_for_stage();
  void pass_on(const records::Message& order);
  void release();
  void listen();
  void end_worker(records::AttemptReport report);
  records::AttemptReport report_of_death(const Exit& exit) const;
  void conclude(records::AttemptReport report);
  void publish(const records::AttemptReport& report);
  void tell_members(const records::Message& order);

  World& world_;
  planning::Workers& workers_;
  records::RankConfig config_;
  double now_ = 0;
  double last_progress_ = 0;
  double last_renewal_ = 0;
  double last_staging_word_ = 0;
  std::optional<Stage> stage_;
  records::FoldKey key_;
  std::string ticket_;  // identifies this attempt, so stale messages are ignored
  std::vector<records::Attempt> attempts_;
  std::optional<records::Lease> lease_;
  std::optional<Worker> worker_;  // declared after the lease, so that it is destroyed first
};

}  // namespace cleanfold::runner
