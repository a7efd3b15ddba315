#pragma once

#include <functional>

#include "tasks/masks/comparison.hpp"
#include "tasks/samples.hpp"

// A case's Outputs::values are its ClassCounts, followed by the RegionCounts of each of scored_regions().
namespace cleanfold::tasks {

/// Samples::regions, or without them a region for each class but the background.
std::vector<Region> scored_regions(const Samples& samples);

/// How many values come before those of the regions.
inline std::size_t class_count_values(const Samples& samples) {
  return 3 * samples.classes.size();
}

/// `index` counts the rows of `outputs`.
RegionCounts counts_of(const Samples& samples, const Outputs& outputs, std::size_t index, std::size_t region);

struct MatchingRules {
  std::vector<double> tolerances;  // of nsd: one for all regions, or one for each
  double lesion_iou;
};

/// A case's Outputs::values. `heartbeat` is called after each region.
std::vector<double> measure_case(const Samples& samples, std::span<const std::uint8_t> predicted,
                                 std::span<const std::uint8_t> truth, const Grid& grid,
                                 const MatchingRules& rules, const std::function<void()>& heartbeat);

/// How often one of the two masks lacks a region. Each count is of pairs of a case and a region.
struct EmptyMasks {
  std::size_t missed = 0;    // present and not predicted
  std::size_t spurious = 0;  // predicted and not present
  std::size_t absent = 0;    // neither, and so not scored
  std::size_t all = 0;

  void add(const RegionCounts& counts);
};

}  // namespace cleanfold::tasks
