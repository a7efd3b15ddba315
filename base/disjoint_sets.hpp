#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace cleanfold {

/// Union-find over the numbers below `count`. The representative of a set is its smallest member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count), sizes_(count, 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int find(int member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  int size_of(int member) { return sizes_[find(member)]; }

  void join(int a, int b) {
    const auto [first, second] = std::minmax({find(a), find(b)});
    if (first == second) return;
    parents_[second] = first;
    sizes_[first] += sizes_[second];
  }

  /// Joins each number i with others[i]. `others` may be empty.
  void join_each(const std::vector<int>& others) {
    for (int member = 0; member < std::ssize(others); ++member) join(member, others[member]);
  }

  /// find() of each number. Empty if nothing was joined.
  std::vector<int> firsts() {
    std::vector<int> all;
    if (std::ranges::all_of(sizes_, [](int size) { return size == 1; })) return all;
    for (int member = 0; member < std::ssize(parents_); ++member) all.push_back(find(member));
    return all;
  }

 private:
  std::vector<int> parents_, sizes_;
};

}  // namespace cleanfold
