#include "tasks/masks/components.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/disjoint_sets.hpp"

namespace cleanfold::tasks {
namespace {

// Calls `visit(i, j)` where a[i] meets b[j], once b[j] is moved `lines` on and grown by `reach` at both ends.
void for_meeting_runs(std::span<const Run> a, std::span<const Run> b, std::int32_t lines, std::int32_t reach,
                      const auto& visit) {
  std::size_t first = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::int32_t line = a[i].line - lines;
    while (first < b.size() && std::pair(b[first].line, b[first].end + reach) <= std::pair(line, a[i].begin))
      ++first;
    for (std::size_t j = first; j < b.size() && b[j].line == line && b[j].begin - reach < a[i].end; ++j)
      visit(i, j);
  }
}

// Joins the runs that have only ignored positions between them, along one axis.
void join_across_ignored(const ClassMap& map, const ClassSet& members, std::span<const Run> runs,
                         DisjointSets& sets) {
  const auto last_of = [](const Run& run) { return std::pair(run.line, run.end - 1); };
  for (int i = 0; i < std::ssize(runs); ++i) {
    for (Position from{runs[i].line, runs[i].begin}; from.x < runs[i].end; ++from.x) {
      for (int axis = 0; axis < 3; ++axis) {
        const std::optional<Position> next = map.neighbour(from, axis, 1, members);
        if (!next) continue;
        const auto run = std::ranges::lower_bound(runs, std::pair(next->line, next->x), {}, last_of);
        sets.join(i, static_cast<int>(run - runs.begin()));
      }
    }
  }
}

// What each class of a region becomes outside it: the class that keeps the most of its other regions and has
// no further one. Without such a class, that is the background.
std::array<std::uint8_t, 256> classes_outside(std::span<const Region> regions, int left) {
  std::array<std::vector<int>, 256> regions_of;
  for (int region = 0; region < std::ssize(regions); ++region) {
    for (const int number : regions[region].classes) regions_of.at(number).push_back(region);
  }
  std::array<std::uint8_t, 256> outside{};
  for (const int number : regions[left].classes) {
    std::vector<int> others = regions_of.at(number);
    std::erase(others, left);
    std::uint8_t& best = outside.at(number);
    for (std::uint8_t other = 1; other < ignored_class; ++other) {
      const std::vector<int>& kept = regions_of.at(other);
      if (kept.size() > regions_of.at(best).size() && std::ranges::includes(others, kept)) best = other;
    }
  }
  return outside;
}

}  // namespace

Components::Components(const ClassMap& map, const Region& region)
    : runs(map.runs_of(region.members())), of_run(runs.size(), -1) {
  const std::int32_t height = map.grid().size[1];
  DisjointSets sets(runs.size());
  // The neighbouring lines that come earlier in memory.
  for (const auto& [dz, dy] : {std::pair(0, 1), {1, -1}, {1, 0}, {1, 1}}) {
    for_meeting_runs(runs, runs, dz * height + dy, 1, [&](std::size_t i, std::size_t j) {
      if (runs[i].line % height - runs[j].line % height == dy)
        sets.join(static_cast<int>(i), static_cast<int>(j));
    });
  }
  if (map.ignores_any()) join_across_ignored(map, region.members(), runs, sets);
  for (int i = 0; i < std::ssize(runs); ++i) {
    int& number = of_run[sets.find(i)];
    if (number < 0) {
      number = static_cast<int>(sizes.size());
      sizes.push_back(0);
    }
    of_run[i] = number;
    sizes[number] += runs[i].length();
  }
}

int Components::largest() const {
  return static_cast<int>(std::ranges::max_element(sizes) - sizes.begin());
}

std::int64_t Components::total_size() const {
  return std::reduce(sizes.begin(), sizes.end());
}

std::map<std::pair<int, int>, std::int64_t> intersections(const Components& a, const Components& b) {
  std::map<std::pair<int, int>, std::int64_t> shared;
  for_meeting_runs(a.runs, b.runs, 0, 0, [&](std::size_t i, std::size_t j) {
    shared[{a.of_run[i], b.of_run[j]}] +=
        std::min(a.runs[i].end, b.runs[j].end) - std::max(a.runs[i].begin, b.runs[j].begin);
  });
  return shared;
}

void keep_largest_components(std::span<std::uint8_t> classes, const Grid& grid,
                             std::span<const Region> regions, std::span<const int> chosen) {
  std::optional<ClassMap> map;
  for (const int region : chosen) {
    if (!map) map.emplace(classes, grid);
    const Components parts(*map, regions[region]);
    if (parts.sizes.size() < 2) continue;
    const int largest = parts.largest();
    const std::array<std::uint8_t, 256> outside = classes_outside(regions, region);
    for (std::size_t i = 0; i < parts.runs.size(); ++i) {
      if (parts.of_run[i] == largest) continue;
      const Run& run = parts.runs[i];
      const std::size_t first = static_cast<std::size_t>(run.line) * grid.size[2] + run.begin;
      for (std::uint8_t& number : classes.subspan(first, run.length())) number = outside[number];
    }
    if (std::ranges::max(outside) > 0) map.reset();  // its index allows only changes to the background
  }
}

}  // namespace cleanfold::tasks
