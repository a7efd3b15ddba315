#include "runner/ranks/wrap_around.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

namespace cleanfold::runner::wrap_around {
namespace {

constexpr double likely_error = 0.05;  // as a fraction of the remaining time
constexpr int bisections = 10;

// A waiting task starts at the last moment that meets the deadline, and takes the slot of the task that is
// nearest to its end. It is never paused again, so there are fewer moves than slots. If moves cost nothing,
// this meets every feasible deadline.
std::optional<Plan> meet(const Group& group, double deadline, int most_moves) {
  struct Slot {
    Work work;
    double since;
    int index;  // -1 if the slot's task is not running yet
  };
  std::multimap<double, Slot> slots;  // keyed by the time when the slot becomes free
  for (int index = 0; index < std::ssize(group.running); ++index)
    slots.insert({group.running[index].total(), {group.running[index], 0, index}});
  std::multimap<double, Work, std::greater<>> waiting;
  for (const Work& work : group.waiting) waiting.insert({work.total(), work});

  Plan plan{.end = slots.rbegin()->first};
  if (plan.end > deadline) return std::nullopt;
  while (!waiting.empty()) {
    if (slots.empty()) return std::nullopt;
    const Work next = waiting.extract(waiting.begin()).mapped();
    const double latest = deadline - next.total();
    if (const double free = slots.begin()->first; free <= latest) {
      slots.erase(slots.begin());
      slots.insert({free + next.total(), {next, free, -1}});
      plan.end = std::max(plan.end, free + next.total());
      continue;
    }
    const auto trained = [&](const Slot& slot) {
      return latest - slot.work.save - slot.since - slot.work.start;
    };
    const auto victim = std::ranges::find_if(slots, [&](const auto& entry) {
      return trained(entry.second) >= 0 && trained(entry.second) < entry.second.work.train;
    });
    if (victim == slots.end() || ++plan.moves > most_moves) return std::nullopt;
    const Slot& slot = victim->second;
    Work rest = slot.work;
    rest.start = rest.resume;
    rest.train -= trained(slot);
    if (rest.total() > next.total()) return std::nullopt;
    if (slot.index >= 0) plan.pauses.push_back({slot.index, trained(slot)});
    waiting.insert({rest.total(), rest});
    slots.erase(victim);
    plan.end = deadline;
  }
  return plan;
}

Plan earliest(const Group& group, Plan best, int most_moves) {
  double too_early = 0;
  for (int round = 0; round < bisections; ++round) {
    const double deadline = (too_early + best.end) / 2;
    if (auto found = meet(group, deadline, most_moves)) {
      best = *std::move(found);
    } else {
      too_early = deadline;
    }
  }
  return best;
}

}  // namespace

Plan without_moves(const Group& group) {
  return meet(group, INFINITY, 0).value();
}

std::vector<Plan> plan(const std::vector<Group>& groups, int most_moves) {
  std::vector<Plan> still;
  std::vector<Plan> moving;
  double end_if_still = 0;
  double end = 0;
  for (const Group& group : groups) {
    still.push_back(without_moves(group));
    moving.push_back(earliest(group, still.back(), most_moves));
    end_if_still = std::max(end_if_still, still.back().end);
    end = std::max(end, moving.back().end);
  }
  if (end > (1 - likely_error) * end_if_still) return still;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    // A gain of 1% is not worth another move, and no group has to end before the slowest group.
    const auto relaxed = meet(groups[i], 1.01 * end, most_moves);
    if (relaxed && relaxed->moves < moving[i].moves) moving[i] = *relaxed;
    if (moving[i].moves > most_moves) moving[i] = still[i];
    most_moves -= moving[i].moves;
  }
  return moving;
}

}  // namespace cleanfold::runner::wrap_around
