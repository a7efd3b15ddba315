#include "datasets/copies/neighbours.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace cleanfold::datasets::copies {
namespace {

constexpr std::size_t largest_leaf = 512;
constexpr int trees = 12;

// A distance or a projection, and the index of its vector.
using Ranked = std::pair<float, int>;

// Builds one tree: projects the members on the line through two random members and splits at the median,
// until each part fits in a leaf.
std::vector<std::span<Ranked>> leaves_of(const std::vector<UnitVector>& vectors, std::span<Ranked> members,
                                         Random& random) {
  std::vector<std::span<Ranked>> leaves;
  for (std::vector<std::span<Ranked>> open{members}; !open.empty();) {
    const std::span<Ranked> part = open.back();
    open.pop_back();
    if (part.size() <= largest_leaf) {
      leaves.push_back(part);
      continue;
    }
    const UnitVector& from = vectors[part[random.below(part.size())].second];
    const UnitVector& to = vectors[part[random.below(part.size())].second];
    for (auto& [place, member] : part) place = dot(vectors[member], to) - dot(vectors[member], from);
    std::ranges::sort(part);  // nth_element leaves an order that differs between libraries
    open.push_back(part.first(part.size() / 2));
    open.push_back(part.subspan(part.size() / 2));
  }
  return leaves;
}

void search_leaf(const std::vector<UnitVector>& vectors, std::span<const Ranked> leaf, std::size_t count,
                 std::vector<std::vector<Ranked>>& nearest) {
  std::vector<Ranked> found;
  for (const Ranked& member : leaf) {
    std::vector<Ranked>& own = nearest[member.second];
    found = own;
    for (const Ranked& other : leaf) {
      const Ranked candidate{-dot(vectors[member.second], vectors[other.second]), other.second};
      if (&other != &member && (own.size() < count || candidate < own.back())) found.push_back(candidate);
    }
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    found.resize(std::min(found.size(), count));
    own = found;
  }
}

}  // namespace

std::vector<std::vector<int>> nearest_neighbours(const std::vector<UnitVector>& vectors, std::size_t count) {
  std::vector<Ranked> members;
  for (int i = 0; i < std::ssize(vectors); ++i) members.emplace_back(0, i);
  std::vector<std::vector<Ranked>> nearest(vectors.size());
  Random random(0);
  for (int tree = 0; tree < (vectors.size() > largest_leaf ? trees : 1); ++tree) {
    const auto leaves = leaves_of(vectors, members, random);
    parallel_for(leaves.size(),
                 [&](std::size_t leaf) { search_leaf(vectors, leaves[leaf], count, nearest); });
  }
  std::vector<std::vector<int>> neighbours(vectors.size());
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    for (const Ranked& other : nearest[i]) neighbours[i].push_back(other.second);
  }
  return neighbours;
}

}  // namespace cleanfold::datasets::copies
