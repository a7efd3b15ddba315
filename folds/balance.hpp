#pragma once

#include <vector>

#include "base/random.hpp"
#include "tasks/task.hpp"

namespace cleanfold {

/// How often a group holds a stratum: a class, a bin of a regression target, or one label of several.
struct StratumCount {
  int stratum = 0;
  int count = 0;
};

/// Samples that stay together. Their counts need not add up to their number.
struct Group {
  int size = 0;
  std::vector<StratumCount> counts;  // each stratum at most once
};

/// The groups of samples whose `groups` are numbered from 0 without gaps. `strata` may be empty.
std::vector<Group> tally_groups(const std::vector<int>& groups, const Strata& strata);

/// What yields when the strata and the sizes of the parts cannot both be even.
enum class Priority { strata, sizes };

struct BalanceOptions {
  std::vector<int> shares;  // the relative size of each part; no more parts than groups
  Priority priority = Priority::strata;
  bool search = true;         // false leaves the greedy result, which is less even and varies more
  bool rarest_first = false;  // places the groups of rare strata first, as iterative stratification does
};

/// The part of each group, such that every part has close to its share of each stratum and of all samples,
/// and none is empty. The result depends on the arguments alone, on every platform.
std::vector<int> balance_groups(const std::vector<Group>& groups, const BalanceOptions& options,
                                Random& random);

/// The groups in a random order of which every beginning has close to its share of each stratum. The first
/// `covering` of them hold every stratum.
struct EvenOrder {
  std::vector<int> groups;
  std::size_t covering = 0;
};
EvenOrder order_evenly(const std::vector<Group>& groups, Random& random);

/// The part of each single sample. The parts differ by at most one in size and in each stratum.
std::vector<int> deal_samples(const std::vector<int>& strata, int parts, Random& random);

}  // namespace cleanfold
