#include "folds/balance.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace cleanfold::folds {
namespace {

// Costs are integers: floating-point rounding could break a tie differently on another platform.
using Cost = __int128;

std::vector<int> shuffled_indices(std::size_t count, Random& random) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  return order;
}

std::vector<std::int64_t> stratum_totals(const std::vector<Group>& groups) {
  std::vector<std::int64_t> totals;
  for (const Group& group : groups) {
    for (const auto [stratum, count] : group.counts) {
      if (std::ssize(totals) <= stratum) totals.resize(stratum + 1);
      totals[stratum] += count;
    }
  }
  return totals;
}

// For each group, the rarest stratum in it, as (total count of the stratum, index of the stratum).
std::vector<std::pair<std::int64_t, int>> rarest_strata(const std::vector<Group>& groups) {
  const std::vector<std::int64_t> totals = stratum_totals(groups);
  std::vector<std::pair<std::int64_t, int>> rarest;
  for (const Group& group : groups) {
    auto& least = rarest.emplace_back(INT64_MAX, static_cast<int>(totals.size()));
    for (const StratumCount held : group.counts)
      least = std::min(least, {totals[held.stratum], held.stratum});
  }
  return rarest;
}

// Tracks the cost of assigning groups to parts. The cost is the sum, over parts and strata, of (fraction of
// the stratum in the part - target fraction)^2. The number of samples counts as one more stratum.
class AssignmentCost {
 public:
  AssignmentCost(const std::vector<Group>& groups, const BalanceOptions& options)
      : groups_(groups),
        members_(options.shares.size()),
        whole_(std::reduce(options.shares.begin(), options.shares.end(), std::int64_t{0})) {
    std::vector<std::int64_t> totals = stratum_totals(groups);
    std::int64_t samples = 0;
    for (const Group& group : groups) samples += group.size;
    totals.push_back(samples);
    for (const Cost total : totals) weights_.push_back(total == 0 ? 0 : (Cost{1} << 76) / (total * total));
    weights_.back() =
        options.priority == Priority::sizes ? weights_.back() * 4 * std::ssize(totals) : weights_.back() / 4;
    for (const int share : options.shares) {
      for (const std::int64_t total : totals) surplus_.push_back(-total * share);
    }
  }

  int parts() const { return static_cast<int>(members_.size()); }
  int members(int part) const { return members_[part]; }

  Cost cost() const {
    Cost sum = 0;
    for (std::size_t i = 0; i < surplus_.size(); ++i) {
      sum += weights_[i % weights_.size()] * surplus_[i] * surplus_[i];
    }
    return sum;
  }

  /// Whether every count is less than one sample from its target.
  bool even() const {
    return std::ranges::all_of(surplus_, [&](std::int64_t surplus) { return std::abs(surplus) < whole_; });
  }

  /// Adds a group to a part (`sign` 1) or takes it out (-1), and returns the change in cost.
  Cost book(int group, int part, int sign) {
    const auto change = [&](std::size_t stratum, int count) {
      std::int64_t& surplus = surplus_[part * weights_.size() + stratum];
      const std::int64_t step = whole_ * sign * count;
      surplus += step;
      return weights_[stratum] * (Cost{step} * (2 * surplus - step));
    };
    members_[part] += sign;
    Cost sum = change(weights_.size() - 1, groups_[group].size);
    for (const auto [stratum, count] : groups_[group].counts) sum += change(stratum, count);
    return sum;
  }

  Cost move(int group, int from, int to) { return book(group, from, -1) + book(group, to, 1); }

 private:
  const std::vector<Group>& groups_;
  std::vector<int> members_;
  std::int64_t whole_;
  std::vector<Cost> weights_;
  std::vector<std::int64_t> surplus_;  // for each part and stratum: count minus target, times whole_
};

// Large groups go first, so that small groups can correct the imbalance. The sizes get random noise;
// otherwise groups of distinct sizes would be placed the same way for every seed.
std::vector<int> place_greedily(const std::vector<Group>& groups, bool rarest_first, AssignmentCost& ledger,
                                Random& random) {
  std::vector<std::uint64_t> bulk;
  for (const Group& group : groups) bulk.push_back(group.size * (256 + random.below(256)));
  std::vector<int> order = shuffled_indices(groups.size(), random);
  std::ranges::stable_sort(order, std::greater(), [&](int group) { return bulk[group]; });
  if (rarest_first) {
    const auto rarest = rarest_strata(groups);
    std::ranges::stable_sort(order, {}, [&](int group) { return rarest[group]; });
  }

  std::vector<int> part_of(groups.size());
  auto groups_left = std::ssize(groups);
  int empty_parts = ledger.parts();
  for (const int group : order) {
    const bool must_open_a_part = groups_left-- == empty_parts;
    const auto first = static_cast<int>(random.below(ledger.parts()));
    int best = -1;
    Cost least = 0;
    for (int i = 0; i < ledger.parts(); ++i) {
      const int part = (first + i) % ledger.parts();
      if (must_open_a_part && ledger.members(part) > 0) continue;
      const Cost cost = ledger.book(group, part, 1);
      ledger.book(group, part, -1);
      if (best < 0 || cost < least) {
        best = part;
        least = cost;
      }
    }
    if (ledger.members(best) == 0) --empty_parts;
    ledger.book(group, best, 1);
    part_of[group] = best;
  }
  return part_of;
}

// Late-acceptance hill climbing over random moves and swaps. A step is accepted if its cost is at most the
// current cost or the cost some steps ago. This escapes local minima with no temperature to tune.
void search(std::vector<int>& part_of, AssignmentCost& ledger, Random& random) {
  const std::size_t steps = std::min<std::size_t>(5'000 * part_of.size(), 400'000);
  Cost cost = ledger.cost();
  Cost least = cost;
  std::vector<Cost> history(200, 2 * cost);
  std::vector<std::pair<int, int>> since_least;  // (group, the part that it left)

  for (std::size_t step = 0; step < steps; ++step) {
    if (step % 4096 == 0 && cost == least && ledger.even()) break;
    const auto group = static_cast<int>(random.below(part_of.size()));
    const auto other = static_cast<int>(random.below(part_of.size()));
    const int from = part_of[group];
    const int to = part_of[other];
    if (from == to) continue;
    const bool swap = step % 4 != 0 || ledger.members(from) == 1;

    const Cost trial = cost + ledger.move(group, from, to) + (swap ? ledger.move(other, to, from) : 0);
    Cost& earlier = history[step % history.size()];
    if (trial <= std::max(cost, earlier)) {
      cost = trial;
      since_least.emplace_back(group, std::exchange(part_of[group], to));
      if (swap) since_least.emplace_back(other, std::exchange(part_of[other], from));
    } else {
      ledger.move(group, to, from);
      if (swap) ledger.move(other, from, to);
    }
    earlier = std::min(earlier, cost);
    if (cost <= least) {
      least = cost;
      since_least.clear();
    }
  }
  std::ranges::reverse(since_least);
  for (const auto& [group, part] : since_least) part_of[group] = part;
}

}  // namespace

std::vector<Group> tally_groups(const std::vector<int>& groups, const tasks::Strata& strata) {
  std::vector<Group> tallies(groups.empty() ? 0 : std::ranges::max(groups) + 1);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    Group& group = tallies[groups[i]];
    ++group.size;
    if (strata.empty()) continue;
    for (const int stratum : strata[i]) {
      auto found = std::ranges::lower_bound(group.counts, stratum, {}, &StratumCount::stratum);
      if (found == group.counts.end() || found->stratum != stratum)
        found = group.counts.insert(found, {stratum, 0});
      ++found->count;
    }
  }
  return tallies;
}

std::vector<int> balance_groups(const std::vector<Group>& groups, const BalanceOptions& options,
                                Random& random) {
  AssignmentCost ledger(groups, options);
  std::vector<int> part_of = place_greedily(groups, options.rarest_first, ledger, random);
  if (options.search) search(part_of, ledger, random);
  return part_of;
}

// Each group joins the queue of its rarest stratum. The next group comes from the queue that has so far given
// the smallest fraction of its samples.
EvenOrder order_evenly(const std::vector<Group>& groups, Random& random) {
  const auto rarest = rarest_strata(groups);
  std::vector<int> order = shuffled_indices(groups.size(), random);
  std::vector<std::int64_t> queued(stratum_totals(groups).size() + 1);
  std::vector<std::int64_t> ahead(groups.size());
  for (const int group : order) {
    ahead[group] = queued[rarest[group].second];
    queued[rarest[group].second] += groups[group].size;
  }
  std::ranges::stable_sort(order, [&](int a, int b) {
    return ahead[a] * queued[rarest[b].second] < ahead[b] * queued[rarest[a].second];
  });

  EvenOrder even;
  std::vector<int> rest;
  std::vector<bool> covered(queued.size());
  for (const int group : order) {
    bool adds = false;
    for (const StratumCount held : groups[group].counts) {
      adds = adds || !covered[held.stratum];
      covered[held.stratum] = true;
    }
    (adds ? even.groups : rest).push_back(group);
  }
  even.covering = even.groups.size();
  even.groups.insert(even.groups.end(), rest.begin(), rest.end());
  return even;
}

std::vector<int> deal_samples(const std::vector<int>& strata, int parts, Random& random) {
  std::vector<int> order = shuffled_indices(strata.size(), random);
  std::ranges::stable_sort(order, {}, [&](int sample) { return strata[sample]; });
  std::vector<int> part_of(strata.size());
  for (std::size_t i = 0; i < order.size(); ++i) part_of[order[i]] = static_cast<int>(i % parts);
  return part_of;
}

}  // namespace cleanfold::folds
