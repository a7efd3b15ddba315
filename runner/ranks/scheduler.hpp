#pragma once

#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "records/outcome.hpp"

namespace cleanfold::runner {

/// Decides which task runs on which slot (a rank, or a group of ranks). It does no I/O and reads no clock.
///
/// - A crashed task is tried `retries` more times, on another slot if one is free.
/// - The last try waits for another slot.
/// - A slot is retired after 3 crashes in a row on at least 2 tasks, unless it is the last slot.
/// - Once another slot has finished a task, a retired slot's crashes no longer count against the tasks.
class Scheduler {
 public:
  Scheduler(int tasks, int slots, int retries);

  /// By default, all slots are of one kind.
  void set_kind(int slot, int kind) { slots_[slot].kind = kind; }

  /// `task` does not start before `other` is done or has failed.
  void wait_for(int task, int other) { tasks_[task].waits_for.push_back(other); }
  /// Like wait_for(), and `task` stays out of the queue until then. So the others can be moved to end
  /// together.
  void defer(int task, const std::vector<int>& others);

  struct Assignment {
    int slot;
    int task;
  };
  /// The tasks to start now, with their slots.
  std::vector<Assignment> assign(double now);

  struct Consequences {
    bool gave_up = false;  // the task will not be retried
    bool retired = false;  // the slot was retired
  };
  Consequences finish(int slot, records::Outcome outcome, double now);

  /// After this, no more tasks are assigned.
  void stop() { stopping_ = true; }
  bool stopping() const { return stopping_; }
  bool over() const { return running_ == 0 && (stopping_ || queue_.empty()); }

  std::optional<int> task_on(int slot) const { return slots_[slot].task; }
  int waiting() const { return static_cast<int>(queue_.size() + deferred_.size()); }
  int unfinished() const { return waiting() + running_; }
  int failed() const;

  // For planning moves.
  int slots() const { return static_cast<int>(slots_.size()); }
  int kind_of(int slot) const { return slots_[slot].kind; }
  bool retired(int slot) const { return slots_[slot].retired; }
  /// Whether some tasks are waiting, at most one for each slot, and each needs only a free slot to start.
  bool in_last_round() const;
  /// False if the task was paused on a slot of another kind.
  bool suits(int task, int slot) const;
  const std::list<int>& queue() const { return queue_; }
  void sort_queue(const std::function<bool(int, int)>& goes_before) { queue_.sort(goes_before); }

 private:
  struct Task {
    std::vector<int> crashed_on;
    std::vector<int> waits_for;
    double not_before = 0;
    std::optional<int> paused_on;
    bool done = false;
    bool failed = false;
    bool given_up = false;
  };
  struct Slot {
    std::optional<int> task;
    std::vector<int> streak;  // the tasks that crashed on it since it last finished one
    int kind = 0;
    bool retired = false;
  };

  bool is_ready(const Task& task) const;
  bool may_run(int index, int slot, bool where_it_crashed) const;
  bool should_retire(const Slot& slot) const;
  void forgive_retired_slots();
  void queue_deferred();

  int retries_;
  std::vector<Task> tasks_;
  std::vector<Slot> slots_;
  std::list<int> queue_;
  std::list<int> deferred_;  // each waits for a task that is queued or running
  int running_ = 0;
  int live_slots_;
  bool any_done_ = false;
  bool stopping_ = false;
};

}  // namespace cleanfold::runner
