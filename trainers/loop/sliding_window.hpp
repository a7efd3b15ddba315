#pragma once

#include <functional>

#include "trainers/feed/patch_sampler.hpp"

namespace cleanfold {

/// A case's class probabilities, put together from the windows that slide over it. A window
/// counts most at its centre, where the network sees all around.
class SlidingWindow {
 public:
  /// It is put together on `device` if it surely fits there, and else on the host.
  SlidingWindow(std::int64_t classes, std::vector<std::int64_t> grid, Placement placement,
                const Settings& settings, c10::Device device);

  /// `logits` has one entry for each window.
  void add(std::span<const Window> windows, const at::Tensor& logits);
  /// The most probable class at each position of the case's original grid, as bytes on the host. What was
  /// cropped away is background. `visit` is shown each class and its probabilities there, on either device.
  at::Tensor on_original_grid(const std::function<void(std::int64_t, const at::Tensor&)>& visit) const;
  /// The same on the sample's grid, at one index of its first axis if it has three.
  at::Tensor slice(std::int64_t index) const;

 private:
  std::vector<std::int64_t> grid_;
  Placement placement_;
  at::Tensor weights_;  // of a window's positions
  at::Tensor sums_;     // [classes, grid...], not yet divided by the weights
};

/// For each class: the positions where it is predicted and true, predicted, and true. Ignored ones are left
/// out.
std::vector<double> overlap_counts(const at::Tensor& predicted, std::span<const std::uint8_t> truth,
                                   std::size_t classes);

/// The mean over the foreground classes that occur in those counts; 1 if none does.
double mean_dice(std::span<const double> counts);

/// The elements of a contiguous tensor of bytes.
inline std::span<const std::uint8_t> bytes_of(const at::Tensor& plain) {
  return {plain.const_data_ptr<std::uint8_t>(), static_cast<std::size_t>(plain.numel())};
}

}  // namespace cleanfold
