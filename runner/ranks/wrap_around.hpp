#pragma once

#include <vector>

/// When to pause which fold so that all slots end together: McNaughton's wrap-around, with the cost of each
/// move. It is arithmetic on estimates; all times are seconds from now.
namespace cleanfold::runner::wrap_around {

/// The remaining time of a task on one kind of device.
struct Work {
  double start = 0;   // until training starts
  double train = 0;   // training, during which the task can be paused
  double finish = 0;  // scoring
  double save = 0;    // from a pause until its slot is free
  double resume = 0;  // replaces `start` after a pause

  double total() const { return start + train + finish; }
};

/// Slots of one kind, and the tasks that wait for them.
struct Group {
  std::vector<Work> running;  // for each slot; all zero if it is free
  std::vector<Work> waiting;
};

struct Pause {
  int slot;      // an index into `running`
  double after;  // seconds of training
};

struct Plan {
  double end = 0;
  int moves = 0;
  std::vector<Pause> pauses;  // only for the tasks that run now
};

/// The plan without pauses: a slot that becomes free always takes the longest waiting task.
Plan without_moves(const Group& group);

/// A plan for each group, so that all end as early as `most_moves` allows. A group has moves only if they
/// shorten the whole run by more than the estimates' likely error.
std::vector<Plan> plan(const std::vector<Group>& groups, int most_moves);

}  // namespace cleanfold::runner::wrap_around
