#include "runner/ranks/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace cleanfold::runner {
namespace {

constexpr double seconds_between_looks = 0.5;  // before retrying a task that another run holds
constexpr std::size_t crashes_to_retire = 3;

}  // namespace

Scheduler::Scheduler(int tasks, int slots, int retries)
    : retries_(retries), tasks_(tasks), slots_(slots), live_slots_(slots) {
  for (int task = 0; task < tasks; ++task) queue_.push_back(task);
}

void Scheduler::defer(int task, const std::vector<int>& others) {
  if (others.empty()) return;
  for (const int other : others) wait_for(task, other);
  queue_.remove(task);
  deferred_.push_back(task);
}

void Scheduler::queue_deferred() {
  deferred_.remove_if([&](int task) {
    if (!is_ready(tasks_[task])) return false;
    queue_.push_front(task);
    return true;
  });
}

bool Scheduler::is_ready(const Task& task) const {
  const auto ended = [&](int other) {
    return tasks_[other].done || tasks_[other].failed || tasks_[other].given_up;
  };
  return std::ranges::all_of(task.waits_for, ended);
}

// If the slot that paused the task is retired, the task may run on any slot, so that it is never stranded.
bool Scheduler::suits(int task, int slot) const {
  const std::optional<int>& from = tasks_[task].paused_on;
  return !from || slots_[*from].retired || slots_[*from].kind == slots_[slot].kind;
}

bool Scheduler::in_last_round() const {
  if (stopping_ || queue_.empty() || static_cast<int>(queue_.size()) + running_ > 2 * live_slots_)
    return false;
  return std::ranges::all_of(queue_, [&](int index) {
    const Task& task = tasks_[index];
    return is_ready(task) && task.crashed_on.empty() && task.not_before == 0;
  });
}

bool Scheduler::may_run(int index, int slot, bool where_it_crashed) const {
  const Task& task = tasks_[index];
  if (!is_ready(task) || !suits(index, slot)) return false;
  const auto crashes_here = std::ranges::count(task.crashed_on, slot);
  if (crashes_here == 0) return true;
  const bool last_try_and_never_elsewhere =
      crashes_here == std::ssize(task.crashed_on) && crashes_here >= retries_;
  return where_it_crashed && !(last_try_and_never_elsewhere && live_slots_ > 1);
}

std::vector<Scheduler::Assignment> Scheduler::assign(double now) {
  std::vector<Assignment> assignments;
  for (const bool where_it_crashed : {false, true}) {
    for (int slot = 0; slot < std::ssize(slots_) && !stopping_ && !queue_.empty() && running_ < live_slots_;
         ++slot) {
      if (slots_[slot].task || slots_[slot].retired) continue;
      const auto next = std::ranges::find_if(queue_, [&](int task) {
        return tasks_[task].not_before <= now && may_run(task, slot, where_it_crashed);
      });
      if (next == queue_.end()) continue;
      assignments.push_back({slot, *next});
      slots_[slot].task = *next;
      queue_.erase(next);
      ++running_;
    }
  }
  return assignments;
}

Scheduler::Consequences Scheduler::finish(int slot_index, records::Outcome outcome, double now) {
  Slot& slot = slots_[slot_index];
  const int index = *std::exchange(slot.task, std::nullopt);
  Task& task = tasks_[index];
  --running_;
  task.paused_on.reset();
  task.not_before = 0;
  Consequences consequences;
  switch (outcome) {
    case records::Outcome::done:
      any_done_ = task.done = true;
      slot.streak.clear();
      break;
    case records::Outcome::failed:
      task.failed = true;
      break;
    case records::Outcome::interrupted:
    case records::Outcome::stopped:
      queue_.push_front(index);
      break;
    case records::Outcome::moved:
      task.paused_on = slot_index;
      queue_.push_back(index);
      break;
    case records::Outcome::held:
      task.not_before = now + seconds_between_looks;
      queue_.push_back(index);
      break;
    case records::Outcome::crashed:
      task.crashed_on.push_back(slot_index);
      slot.streak.push_back(index);
      // The stop may have caused the crash.
      task.given_up = std::ssize(task.crashed_on) > retries_ && !stopping_;
      if (!task.given_up) queue_.push_front(index);
      consequences.retired = slot.retired = should_retire(slot);
      if (slot.retired) --live_slots_;
      break;
  }
  if (any_done_ && live_slots_ < std::ssize(slots_)) forgive_retired_slots();
  queue_deferred();
  consequences.gave_up = task.given_up;
  return consequences;
}

bool Scheduler::should_retire(const Slot& slot) const {
  const bool several_tasks = std::ranges::count(slot.streak, slot.streak.front()) < std::ssize(slot.streak);
  return live_slots_ > 1 && slot.streak.size() >= crashes_to_retire && several_tasks;
}

void Scheduler::forgive_retired_slots() {
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot].retired) continue;
    for (const int index : std::exchange(slots_[slot].streak, {})) {
      std::erase(tasks_[index].crashed_on, slot);
      if (std::exchange(tasks_[index].given_up, false)) queue_.push_front(index);
    }
  }
}

int Scheduler::failed() const {
  return static_cast<int>(
      std::ranges::count_if(tasks_, [](const Task& task) { return task.failed || task.given_up; }));
}

}  // namespace cleanfold::runner
