#pragma once

#include <functional>
#include <set>

#include "records/run_record.hpp"
#include "runner/display.hpp"
#include "runner/ranks/mover.hpp"
#include "runner/ranks/scheduler.hpp"
#include "runner/ranks/work_order.hpp"
#include "runner/ranks/world.hpp"

namespace cleanfold::runner {

using EventSink = std::function<void(const Event&)>;

/// Runs on rank 0 beside its supervisor. Sends the scheduler's decisions to the supervisors, and reports
/// their messages to the user.
class Orchestrator {
 public:
  /// Sends every rank its RankConfig.
  Orchestrator(World& world, WorkOrder order, EventSink tell);

  void handle(int from, const records::Message& news);
  void tick(double now);
  /// Tells every running fold to checkpoint and end.
  void stop(const std::string& reason);
  bool over() const;
  int exit_status() const;

 private:
  void ended(int slot, const records::AttemptReport& report);
  void give_up(const records::FoldKey& key, const std::string& message) const;
  void order_pauses();
  void check_for_silence();
  void tell_leaders(const records::Message& order);
  void say(log::Level level, std::string text, records::FoldKey ended = {}) const;

  World& world_;
  WorkOrder order_;
  EventSink tell_;
  records::RunRecord run_;
  std::vector<records::FoldKey> tasks_;
  int devices_per_fold_;
  Scheduler scheduler_;
  std::optional<Mover> mover_;
  double now_ = 0;
  std::vector<double> last_heard_;
  std::set<int> lost_slots_;
  std::set<records::FoldKey> announced_as_held_;
};

}  // namespace cleanfold::runner
