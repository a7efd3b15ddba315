#pragma once

#include <optional>

#include "tasks/masks/class_map.hpp"

namespace cleanfold::tasks {

/// What one region's metrics are computed from. Each member can be summed over the cases of a group.
struct RegionCounts {
  double intersection = 0, predicted = 0, truth = 0;  // positions
  double hd95 = 0;
  double hd95_cases = 0;                   // 0 if the region is neither present nor predicted
  double surface_within = 0, surface = 0;  // positions on both surfaces: those within the tolerance, and all
  double lesions_matched = 0;              // pairs
  double lesions = 0;                      // true ones plus predicted ones

  static constexpr std::size_t size = 9;
  static RegionCounts from(std::span<const double> values);
  void append_to(std::vector<double>& values) const;
};

/// A metric of one region in one case. It is undefined if the region is neither present nor predicted.
struct MaskMetric {
  std::string_view name, title;
  std::optional<double> (*of)(const RegionCounts& counts);

  /// Such as `dice_liver`.
  std::string name_for(const std::string& region) const { return std::string(name) + '_' + region; }
};
/// dice, iou, hd95, nsd and lesion_f1.
std::span<const MaskMetric> mask_metrics();

/// Three counts for each class: positions that are both predicted and true, predicted ones, and true ones.
class ClassCounts {
 public:
  explicit ClassCounts(std::size_t classes) : counts_(3 * classes) {}

  /// Leaves out the positions that `truth` ignores.
  void add(std::span<const std::uint8_t> predicted, std::span<const std::uint8_t> truth);
  const std::vector<double>& values() const { return counts_; }
  /// Over the foreground classes that occur; 1 if none does.
  double mean_dice() const;

 private:
  std::vector<double> counts_;
};

/// Compares a predicted mask with the true one, without the positions that the true one ignores.
class MaskComparison {
 public:
  /// Both masks must outlive this object.
  MaskComparison(std::span<const std::uint8_t> predicted, std::span<const std::uint8_t> truth,
                 const Grid& grid);

  /// - Surfaces and their distances are MONAI's. If only one of the masks has the region, `hd95` is the
  ///   diagonal of the grid.
  /// - A lesion is a connected component. Pairs whose IoU is above `lesion_iou` are matched, the best first.
  RegionCounts measure(const Region& region, double tolerance, double lesion_iou) const;
  /// How much Dice would rise if only the largest predicted component were kept.
  double gain_of_largest_component(const Region& region) const;

 private:
  std::vector<std::uint8_t> masked_;  // empty unless the true mask ignores some positions
  ClassMap predicted_, truth_;
};

}  // namespace cleanfold::tasks
