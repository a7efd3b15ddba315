#pragma once

#include <vector>

/// When to pause which fold so that all slots end together: McNaughton's wrap-around, with the cost of each
/// move. It is arithmetic on estimates; all times are seconds from now.
namespace cleanfold::wrap_around {

/// What is left of a task on one kind of device.
struct Work {
  double start = 0;   // until it trains
  double train = 0;   // during which it can be paused
  double finish = 0;  // its scoring
  double save = 0;    // from a pause until its slot is free
  double resume = 0;  // `start`, after a pause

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
  std::vector<Pause> pauses;  // of the tasks that run now
};

/// A slot that falls free always takes the longest task that waits.
Plan without_moves(const Group& group);

/// A plan for each group that together end as early as `most_moves` allow. A group moves nothing unless
/// that ends the whole sooner by more than the estimates' likely error.
std::vector<Plan> plan(const std::vector<Group>& groups, int most_moves);

}  // namespace cleanfold::wrap_around
