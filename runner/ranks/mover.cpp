#include "runner/ranks/mover.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace cleanfold::runner {
namespace {

// Assumed costs until a pause has been measured: writing a checkpoint to a slow shared disk, and a process
// exit.
constexpr double bytes_per_second = 100e6;
constexpr double seconds_to_exit = 0.01;

constexpr double least_seconds_measured = 0.01;
// The pace of similar tasks weighs as much as this fraction of a task's own steps.
constexpr double weight_of_others = 0.05;
constexpr double seconds_to_deliver = 0.03;

double share_trained(const records::Pace& pace) {
  return static_cast<double>(pace.step) / std::max(static_cast<double>(pace.steps), 1.0);
}

}  // namespace

Mover::Mover(Scheduler& scheduler, std::vector<Task> tasks)
    : scheduler_(scheduler),
      tasks_(std::move(tasks)),
      slots_(scheduler.slots()),
      moves_left_(scheduler.slots() - 1) {}

void Mover::assigned(int slot, double now) {
  slots_[slot] = {.assigned = now};
  news_ = std::max(news_, News::progress);
}

void Mover::progressed(int index, const records::Pace& pace, double now) {
  Slot& slot = slots_[index];
  const int task = *scheduler_.task_on(index);
  Measures& measures = measures_of(task, index);
  if (!slot.pace) (tasks_[task].step > 0 ? measures.resume : measures.start).add(now - slot.assigned);
  const records::Pace before = slot.pace.value_or(records::Pace());
  measures.step.add(pace.seconds - before.seconds,
                    static_cast<double>(pace.steps_timed - before.steps_timed));
  measures.steps = pace.steps;
  measures.furthest = std::max(measures.furthest, share_trained(pace));
  measures.state_bytes = pace.state_bytes;
  slot.pace = pace;
  slot.heard = now;
  news_ = std::max(news_, News::progress);
}

void Mover::ended(int index, records::Outcome outcome, double now) {
  const Slot slot = std::exchange(slots_[index], {});
  const int task = *scheduler_.task_on(index);
  Measures& measures = measures_of(task, index);
  if (outcome == records::Outcome::moved) --moves_left_;
  if (outcome == records::Outcome::moved && slot.pace) {
    measures.save.add(now - slot.heard);
    tasks_[task].step = slot.pace->step;
  }
  if (outcome == records::Outcome::done && slot.pace) {
    measures.finish.add(now - slot.heard);
    measures.shortest = std::min(measures.shortest.value_or(1), share_trained(*slot.pace));
  }
  news_ = News::ending;
}

// Estimates the remaining work of a task that runs on slot `index`, or would start on a slot of that kind.
std::optional<Mover::Estimate> Mover::estimate(int task, int index, double now) {
  const Measures& measures = measures_of(task, index);
  if (measures.step.sum < least_seconds_measured || measures.step.weight <= 0) return std::nullopt;
  const bool runs = scheduler_.task_on(index) == task;
  const Slot slot = runs ? slots_[index] : Slot{.assigned = now};

  Estimate estimate{.step = static_cast<double>(tasks_[task].step),
                    .seconds_per_step = measures.step.value_or(0)};
  wrap_around::Work& work = estimate.work;
  work.save =
      measures.save.value_or(seconds_to_exit + static_cast<double>(measures.state_bytes) / bytes_per_second);
  const double start = measures.start.value_or(0);
  work.resume = measures.resume.value_or(start + work.save);
  work.finish = measures.finish.value_or(0);
  const auto steps = static_cast<double>(slot.pace ? slot.pace->steps : measures.steps);
  if (slot.pace) {
    const double others = weight_of_others * steps;
    estimate.seconds_per_step = (slot.pace->seconds + others * estimate.seconds_per_step) /
                                (static_cast<double>(slot.pace->steps_timed) + others);
    estimate.step = static_cast<double>(slot.pace->step) + (now - slot.heard) / estimate.seconds_per_step;
  } else {
    work.start = std::max(0.0, (tasks_[task].step > 0 ? work.resume : start) - (now - slot.assigned));
  }
  // Pausing a task for a longer one is safe. So, for tasks that may stop early:
  // - a task that has started is assumed to train to its last step;
  // - a task that has not started is assumed to be as short as the shortest so far.
  double last = steps;
  if (slot.pace && slot.pace->scoring) last = static_cast<double>(slot.pace->step);
  if (!runs && tasks_[task].may_stop_early && tasks_[task].step == 0)
    last *= measures.shortest.value_or(measures.furthest);
  const double left = (last - estimate.step) * estimate.seconds_per_step;
  work.train = std::max(left, 0.0);
  work.finish = std::max(work.finish + std::min(left, 0.0), 0.0);
  return estimate;
}

// The step at which to pause each slot's task. Empty if a needed estimate is missing.
std::optional<std::vector<std::int64_t>> Mover::pause_steps(double now) {
  if (!scheduler_.in_last_round()) return std::nullopt;
  std::map<int, std::vector<int>> slots_of_kind;
  std::vector<Estimate> running(slots_.size());
  for (int slot = 0; slot < scheduler_.slots(); ++slot) {
    if (scheduler_.retired(slot)) continue;
    slots_of_kind[scheduler_.kind_of(slot)].push_back(slot);
    const std::optional<int> task = scheduler_.task_on(slot);
    const auto found = task ? estimate(*task, slot, now) : Estimate();
    if (!found) return std::nullopt;
    running[slot] = *found;
  }

  struct Kind {
    std::vector<int> slots;
    std::priority_queue<double, std::vector<double>, std::greater<>> free_at;
  };
  std::vector<Kind> kinds;
  std::vector<wrap_around::Group> groups;
  for (const auto& entry : slots_of_kind) {
    kinds.push_back({entry.second});
    groups.emplace_back();
    for (const int slot : entry.second) {
      groups.back().running.push_back(running[slot].work);
      kinds.back().free_at.push(running[slot].work.total());
    }
  }

  // Assign each waiting task to the kind of device that first has a free slot for it.
  std::map<int, double> lengths;
  for (const int task : scheduler_.queue()) {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (scheduler_.suits(task, kinds[i].slots.front()) &&
          (!first || kinds[i].free_at.top() < kinds[*first].free_at.top()))
        first = i;
    }
    Kind& kind = kinds[first.value()];
    const auto found = estimate(task, kind.slots.front(), now);
    if (!found) return std::nullopt;
    groups[*first].waiting.push_back(found->work);
    lengths[task] = found->work.total();
    kind.free_at.push(kind.free_at.top() + lengths[task]);
    kind.free_at.pop();
  }
  scheduler_.sort_queue([&](int a, int b) { return lengths[a] > lengths[b]; });

  std::vector<std::int64_t> steps(slots_.size(), never);
  const std::vector<wrap_around::Plan> plans = wrap_around::plan(groups, std::max(moves_left_, 0));
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    for (const wrap_around::Pause& pause : plans[i].pauses) {
      const int slot = kinds[i].slots[pause.slot];
      steps[slot] = std::llround(running[slot].step + pause.after / running[slot].seconds_per_step);
    }
  }
  return steps;
}

// A pause that is this near may happen before a message could cancel it.
bool Mover::pause_is_near(double now) {
  for (int slot = 0; slot < scheduler_.slots(); ++slot) {
    if (slots_[slot].pause_at == never) continue;
    const Estimate found = estimate(*scheduler_.task_on(slot), slot, now).value_or(Estimate());
    const double steps = static_cast<double>(slots_[slot].pause_at) - found.step;
    if (found.work.start + steps * found.seconds_per_step < seconds_to_deliver) return true;
  }
  return false;
}

std::vector<Mover::Order> Mover::plan(double now) {
  const News news = std::exchange(news_, News::none);
  if (news == News::none || (news == News::progress && pause_is_near(now))) return {};
  const auto steps = pause_steps(now);
  std::vector<Order> orders;
  for (int slot = 0; slot < scheduler_.slots(); ++slot) {
    const std::int64_t step = steps ? (*steps)[slot] : never;
    if (std::exchange(slots_[slot].pause_at, step) != step) orders.push_back({slot, step});
  }
  return orders;
}

}  // namespace cleanfold::runner
