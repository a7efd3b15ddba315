#pragma once

#include <functional>

#include "trainers/feed/patch_sampler.hpp"

namespace cleanfold::trainers {

/// Combines the predictions of sliding windows into one case's class probabilities. A window has the most
/// weight at its centre, where the network has the most context.
class SlidingWindow {
 public:
  /// Accumulates on `device` if the case certainly fits there, and otherwise on the host.
  SlidingWindow(std::int64_t classes, std::vector<std::int64_t> grid, datasets::Placement placement,
                const settings::Settings& settings, c10::Device device);

  /// `logits` has one entry for each window.
  void add(std::span<const Window> windows, const at::Tensor& logits);
  /// The most probable class at each position of the case's original grid, as bytes on the host. Positions
  /// that preprocessing cropped away are background. `visit` gets each class and its probabilities on that
  /// grid, which may be on the host or on the device.
  at::Tensor on_original_grid(const std::function<void(std::int64_t, const at::Tensor&)>& visit) const;
  /// The most probable classes on the preprocessed grid. In 3-D, only slice `index` of the first axis.
  at::Tensor slice(std::int64_t index) const;

 private:
  std::vector<std::int64_t> grid_;
  datasets::Placement placement_;
  at::Tensor weights_;  // for each position of a window
  at::Tensor sums_;     // [classes, grid...], not yet divided by the weights
};

/// Three counts for each class: true positives, predicted positions and true positions. Ignored positions are
/// left out.
std::vector<double> overlap_counts(const at::Tensor& predicted, std::span<const std::uint8_t> truth,
                                   std::size_t classes);

/// The mean Dice over the foreground classes that occur in overlap_counts(); 1 if none occurs.
double mean_dice(std::span<const double> counts);

/// The elements of a contiguous tensor of bytes.
inline std::span<const std::uint8_t> bytes_of(const at::Tensor& plain) {
  return {plain.const_data_ptr<std::uint8_t>(), static_cast<std::size_t>(plain.numel())};
}

}  // namespace cleanfold::trainers
