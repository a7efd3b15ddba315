#include "runner/ranks/rank.hpp"

#include <algorithm>

#include "base/machine.hpp"
#include "base/permissions.hpp"
#include "runner/exit_status.hpp"
#include "runner/ranks/supervisor.hpp"
#include "runner/signals.hpp"

namespace cleanfold::runner {
namespace {

constexpr double shortest_tick = 0.001;
constexpr double longest_tick = 0.01;

// The work of every rank: supervising its worker, and exchanging heartbeats between rank 0 and the others.
class Rank {
 public:
  Rank(World& world, planning::Workers& workers) : world_(world), workers_(workers) {}

  // Seconds that this process has run. A suspended job or a sleeping laptop does not count as a hang.
  double now() const { return now_; }
  double lease_seconds() const { return lease_seconds_; }
  bool configured() const { return supervisor_.has_value(); }
  bool busy() const { return supervisor_ && supervisor_->busy(); }
  bool leader_is_silent() const { return supervisor_ && now_ - last_heard_ > lease_seconds_; }

  void handle(int from, const records::Message& news) {
    if (from == 0) last_heard_ = now_;
    const bool is_routine = std::holds_alternative<records::message::Heartbeat>(news) ||
                            std::holds_alternative<records::Pace>(news) ||
                            std::holds_alternative<records::message::Pause>(news);
    if (!is_routine) last_news_ = now_;
    if (const auto* config = std::get_if<records::RankConfig>(&news)) {
      permissions::add_source(fs::path(config->run) / "run.json");
      lease_seconds_ = config->lease_seconds;
      supervisor_.emplace(world_, workers_, *config);
      for (const records::Message& early : std::exchange(early_, {})) supervisor_->handle(early);
    } else if (supervisor_) {
      supervisor_->handle(news);
    } else {
      early_.push_back(news);
    }
  }

  void tick() {
    const double steady = steady_seconds();
    now_ += std::min(steady - std::exchange(last_tick_, steady), 0.5);
    if (!supervisor_) return;
    if (busy() && world_.rank() != 0) last_news_ = now_;
    supervisor_->tick(now_);
    if (now_ - last_alive_ < lease_seconds_ / 5) return;
    last_alive_ = now_;
    const records::Message alive = records::message::Heartbeat();
    if (world_.rank() != 0) world_.send(0, alive);
    for (int rank = 1; world_.rank() == 0 && rank < world_.size(); ++rank) world_.send(rank, alive);
  }

  // MPI has to be polled. A rank that others wait for sleeps for 1% of the time since its last non-routine
  // message.
  void wait() const {
    const bool awaited = world_.size() > 1 && (world_.rank() == 0 || !busy());
    const double seconds =
        awaited ? std::clamp((now_ - last_news_) / 100, shortest_tick, longest_tick) : longest_tick;
    supervisor_ ? supervisor_->wait(seconds) : sleep_seconds(seconds);
  }

 private:
  World& world_;
  planning::Workers& workers_;
  std::optional<Supervisor> supervisor_;
  std::vector<records::Message>
      early_;  // messages from a group's leader that came before rank 0's RankConfig
  double lease_seconds_ = 0;
  double now_ = 0;
  double last_tick_ = steady_seconds();
  double last_alive_ = 0;
  double last_heard_ = 0;
  double last_news_ = 0;
};

}  // namespace

int lead_ranks(World& world, planning::Workers& workers, const WorkOrder& order, const EventSink& tell,
               const std::function<bool()>& each_tick) {
  Orchestrator orchestrator(world, order, tell);
  Rank rank(world, workers);
  for (;;) {
    if (each_tick() || stop_requested()) orchestrator.stop("asked to stop");
    rank.tick();
    orchestrator.tick(rank.now());
    bool heard = false;
    while (const auto received = world.receive()) {
      heard = true;
      orchestrator.handle(received->from, received->message);
      rank.handle(received->from, received->message);
    }
    if (orchestrator.over()) break;
    if (!heard) rank.wait();
  }
  // Writing the summary may take longer than the other ranks' heartbeat timeout.
  for (int other = 1; other < world.size(); ++other) world.send(other, records::message::HeartbeatsEnd());
  return orchestrator.exit_status();
}

int lead_ranks(World& world, planning::Workers& workers, const WorkOrder& order, Display& display) {
  return lead_ranks(
      world, workers, order, [&](const Event& event) { display.show(event); },
      [&] {
        display.refresh();
        return false;
      });
}

void dismiss_ranks(World& world) {
  for (int rank = 1; rank < world.size(); ++rank) world.send(rank, records::message::Quit{world.broken()});
}

int follow_leader(World& world, planning::Workers& workers, const std::function<void()>& configured) {
  Rank rank(world, workers);
  bool told_of_signal = false;
  bool resting = false;
  std::optional<double> alone_since;
  for (;;) {
    while (const auto received = world.receive()) {
      resting |= std::holds_alternative<records::message::HeartbeatsEnd>(received->message);
      const auto* quit = std::get_if<records::message::Quit>(&received->message);
      if (quit == nullptr) {
        rank.handle(received->from, received->message);
        continue;
      }
      if (quit->broken) world.mark_broken();
      return world.broken() ? exit_stopped : exit_done;
    }
    rank.tick();
    if (rank.configured()) configured();
    if (rank.configured() && stop_requested() && !std::exchange(told_of_signal, true))
      world.send(0, records::message::Signalled());
    if (!alone_since && !resting && rank.leader_is_silent()) {
      log::warn("rank {} has lost rank 0; its fold writes a checkpoint", world.rank());
      alone_since = rank.now();
      world.mark_broken();
      rank.handle(world.rank(), records::message::Stop());
    }
    if (alone_since && (!rank.busy() || rank.now() - *alone_since > rank.lease_seconds()))
      return exit_stopped;
    rank.wait();
  }
}

}  // namespace cleanfold::runner
