#pragma once

#include <map>

#include "records/channel.hpp"
#include "runner/ranks/scheduler.hpp"
#include "runner/ranks/wrap_around.hpp"

namespace cleanfold::runner {

/// Measures how long tasks and moves take, and pauses tasks in the last round so that all slots end together.
/// Like the scheduler, it does no I/O and reads no clock.
///
/// It plans only from measurements, and plans again after each one. Nothing moves while a waiting task is
/// unlike every task that has run. A run has fewer moves than slots, which limits the cost of wrong
/// estimates.
class Mover {
 public:
  struct Task {
    int sort = 0;           // tasks with the same `sort` take about equally long
    std::int64_t step = 0;  // the step that the task resumes from
    bool may_stop_early = false;
  };
  Mover(Scheduler& scheduler, std::vector<Task> tasks);

  void assigned(int slot, double now);
  void progressed(int slot, const records::Pace& pace, double now);
  /// Call it before the scheduler's finish().
  void ended(int slot, records::Outcome outcome, double now);

  struct Order {
    int slot;
    std::int64_t step;  // the step at which the slot's task pauses, or `never`
  };
  static constexpr std::int64_t never = INT64_MAX;
  /// Returns the pause orders that have changed. Also moves the scheduler's longest waiting tasks to the
  /// front.
  std::vector<Order> plan(double now);

 private:
  struct Mean {
    double sum = 0;
    double weight = 0;

    void add(double value, double its_weight = 1) { *this = {sum + value, weight + its_weight}; }
    double value_or(double otherwise) const { return weight > 0 ? sum / weight : otherwise; }
  };
  // The measurements for one sort of task on one kind of device.
  struct Measures {
    Mean step, start, resume, finish, save;
    double furthest = 0;             // the largest fraction of its steps that any task has trained
    std::optional<double> shortest;  // the smallest fraction at which a task was done
    std::int64_t steps = 0;
    std::int64_t state_bytes = 0;
  };
  struct Slot {
    double assigned = 0;
    std::optional<records::Pace> pace;  // the latest report
    double heard = 0;
    std::int64_t pause_at = never;
  };
  enum class News { none, progress, ending };
  struct Estimate {
    wrap_around::Work work;
    double step = 0;  // the step at which work.train begins
    double seconds_per_step = 0;
  };

  Measures& measures_of(int task, int slot) {
    return measures_[{tasks_[task].sort, scheduler_.kind_of(slot)}];
  }
  std::optional<Estimate> estimate(int task, int slot, double now);
  std::optional<std::vector<std::int64_t>> pause_steps(double now);
  bool pause_is_near(double now);

  Scheduler& scheduler_;
  std::vector<Task> tasks_;
  std::vector<Slot> slots_;
  std::map<std::pair<int, int>, Measures> measures_;
  int moves_left_;
  News news_ = News::none;  // since the last plan
};

}  // namespace cleanfold::runner
