#pragma once

#include <functional>

#include "trainers/feed/patch_sampler.hpp"

namespace cleanfold::trainers {

/// A network that takes patches, and the way to feed it.
struct WindowedNetwork {
  const PatchSampler& sampler;
  const settings::Settings& settings;
  std::vector<std::string> mirror;  // the axes along which each window is also predicted flipped
  /// `is_new` is true once for each window of a case. It is false when one is flipped, or is needed again.
  std::function<at::Tensor(const Microbatch& windows, bool is_new)> logits_of;
};

/// One network's class probabilities on the original grid of one case, a few slices at a time. A window has
/// the most weight at its centre, where the network has the most context.
///
/// Only the slices that windows still overlap are held, in a ring. If even those are too many, the caller
/// cuts the case into columns along the first axis, and a window on a cut is predicted for both sides. The
/// probabilities do not depend on the cuts. All boxes here are on the original grid.
class SlidingWindow {
 public:
  SlidingWindow(const WindowedNetwork& network, int row, std::int64_t classes, int windows_at_once,
                c10::Device device);

  const std::vector<std::int64_t>& original_size() const { return placement_.original; }
  /// The length of `size` positions of an axis, in windows.
  double windows_along(std::size_t axis, std::int64_t size) const;
  /// The most bytes held for a column that is read in chunks of this size.
  double bytes_for(c10::IntArrayRef chunk_size) const;

  /// Allocates that memory, once for all columns.
  void reserve(c10::IntArrayRef chunk_size);
  void begin(const Window& column);
  /// [positions..., classes], for the column's next slices. What preprocessing cut away is background.
  at::Tensor probabilities(const Window& chunk);

 private:
  double source_position(std::size_t axis, std::int64_t index) const;
  Window source_of(const Window& box) const;
  std::vector<std::int64_t> ring_shape(c10::IntArrayRef chunk_size) const;
  at::Tensor resampled(at::Tensor values, const Window& source, const Window& chunk) const;
  void blend(const Window& needed);
  void predict(std::span<const std::size_t> indices, const Window& open);
  void add(const Window& window, const at::Tensor& logits, c10::IntArrayRef flipped, const Window& open);

  const WindowedNetwork& network_;
  int row_;
  std::int64_t classes_;
  std::size_t windows_at_once_;
  c10::Device device_;
  Window grid_;  // the whole sample, as the network gets it
  datasets::Placement placement_;
  std::vector<Window> windows_;  // by their first slice
  std::vector<bool> is_seen_;
  at::Tensor weights_;  // [window's positions..., 1]
  at::Tensor memory_;

  // Of the current column, on `grid_`:
  Window column_;
  at::Tensor sums_;  // [ring's slices, the column's other axes..., classes], not yet divided by the weights
  std::size_t next_window_ = 0;
  std::int64_t cleared_ = 0;  // the slices before this one have their places in the ring
};

}  // namespace cleanfold::trainers
