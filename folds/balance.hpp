#pragma once

#include <vector>

#include "base/random.hpp"
#include "tasks/task.hpp"

namespace cleanfold::folds {

/// A group's count for one stratum. A stratum is a class, a bin of a regression target, or one label.
struct StratumCount {
  int stratum = 0;
  int count = 0;
};

/// Samples that stay together. `counts` need not add up to `size`.
struct Group {
  int size = 0;
  std::vector<StratumCount> counts;  // each stratum at most once
};

/// Counts the size and strata of each group. `groups` are numbered from 0 without gaps. `strata` may be
/// empty.
std::vector<Group> tally_groups(const std::vector<int>& groups, const tasks::Strata& strata);

/// Which of the two to balance when the strata and the sizes of the parts cannot both be even.
enum class Priority { strata, sizes };

struct BalanceOptions {
  std::vector<int> shares;  // the relative size of each part; no more parts than groups
  Priority priority = Priority::strata;
  bool search = true;         // false keeps the greedy result, which is less even and varies more
  bool rarest_first = false;  // places the groups of rare strata first, as iterative stratification does
};

/// Assigns each group to a part. Every part gets close to its share of each stratum and of all samples, and
/// no part is empty. The same arguments give the same result on every platform.
std::vector<int> balance_groups(const std::vector<Group>& groups, const BalanceOptions& options,
                                Random& random);

/// A random order of the groups in which every prefix has close to its share of each stratum. The first
/// `covering` groups together contain every stratum.
struct EvenOrder {
  std::vector<int> groups;
  std::size_t covering = 0;
};
EvenOrder order_evenly(const std::vector<Group>& groups, Random& random);

/// Assigns each ungrouped sample to a part. The parts differ by at most one in size and in each stratum.
std::vector<int> deal_samples(const std::vector<int>& strata, int parts, Random& random);

}  // namespace cleanfold::folds
