#pragma once

#include <map>

#include "tasks/masks/class_map.hpp"

namespace cleanfold::tasks {

/// The connected components of a region. Positions that share a face, an edge or a corner are connected,
/// and so are those with only ignored positions between them along an axis.
struct Components {
  Components(const ClassMap& map, const Region& region);

  /// Of equal ones, the first in memory. There must be one.
  int largest() const;
  std::int64_t total_size() const;

  std::vector<Run> runs;
  std::vector<int> of_run;
  std::vector<std::int64_t> sizes;
};

/// How many positions each component of `a` shares with each of `b`. Pairs that share none are left out.
std::map<std::pair<int, int>, std::int64_t> intersections(const Components& a, const Components& b);

/// Removes all components but the largest from each `chosen` one of `regions`. A removed position stays in
/// the regions around it, as a false tumour stays liver.
void keep_largest_components(std::span<std::uint8_t> classes, const Grid& grid,
                             std::span<const Region> regions, std::span<const int> chosen);

}  // namespace cleanfold::tasks
