#include "trainers/feed/window.hpp"

#include <ATen/ATen.h>

#include <cmath>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers {

Window Window::intersection(const Window& other) const {
  Window both;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    const std::int64_t first = both.corner.emplace_back(std::max(corner[axis], other.corner[axis]));
    both.size.push_back(std::max<std::int64_t>(0, std::min(end(axis), other.end(axis)) - first));
  }
  return both;
}

at::Tensor Window::inside(at::Tensor values) const {
  for (std::int64_t axis = 0, axes = std::ssize(size); axis < axes; ++axis)
    values = values.slice(axis - axes, std::max<std::int64_t>(corner[axis], 0), corner[axis] + size[axis]);
  return values;
}

at::Tensor Window::padded(const at::Tensor& inner, c10::IntArrayRef grid, double fill) const {
  std::vector<std::int64_t> padding;  // last axis first
  for (std::size_t axis = size.size(); axis-- > 0;) {
    padding.push_back(std::max<std::int64_t>(-corner[axis], 0));
    padding.push_back(std::max<std::int64_t>(corner[axis] + size[axis] - grid[axis], 0));
  }
  return at::constant_pad_nd(inner, padding, fill);
}

at::Tensor Window::unpadded(at::Tensor values, c10::IntArrayRef grid) const {
  for (std::int64_t axis = 0, axes = std::ssize(size); axis < axes; ++axis)
    values = values.slice(axis - axes, std::max<std::int64_t>(-corner[axis], 0), grid[axis] - corner[axis]);
  return values;
}

Window draw_patch(const datasets::MaskCache& masks, int row, c10::IntArrayRef grid, const Window& box,
                  c10::IntArrayRef patch, double foreground, Random random) {
  std::vector<int> present;
  const std::vector<std::int64_t> counts = masks.class_counts(row);
  for (int c = 1; c < std::ssize(counts); ++c) {
    if (counts[c] > 0) present.push_back(c);
  }
  std::optional<std::int64_t> centre;
  if (random.uniform() < foreground && !present.empty()) {
    const std::vector<std::int64_t> positions =
        masks.positions_of(row, present[random.below(present.size())]);
    centre = positions[random.below(positions.size())];
  }
  Window window{std::vector<std::int64_t>(grid.size()), patch.vec()};
  for (std::size_t axis = grid.size(); axis-- > 0;) {
    const std::int64_t low = std::min<std::int64_t>(0, box.size[axis] - patch[axis]);
    const std::int64_t high = std::max<std::int64_t>(0, box.size[axis] - patch[axis]);
    window.corner[axis] = low + static_cast<std::int64_t>(random.below(high - low + 1));
    if (!centre) continue;
    window.corner[axis] = std::clamp(*centre % grid[axis] - box.corner[axis] - patch[axis] / 2, low, high);
    *centre /= grid[axis];
  }
  return window;
}

std::vector<Window> sliding_windows(c10::IntArrayRef grid, c10::IntArrayRef patch, double overlap) {
  std::vector<Window> windows = {{{}, patch.vec()}};
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const std::int64_t slack = grid[axis] - patch[axis];
    const auto stride =
        std::max<std::int64_t>(1, std::llround(std::floor(static_cast<double>(patch[axis]) * (1 - overlap))));
    const std::int64_t steps = slack > 0 ? divide_up(slack, stride) : 0;
    std::vector<Window> longer;
    for (const Window& window : windows) {
      for (std::int64_t step = 0; step <= steps; ++step)
        longer.emplace_back(window).corner.push_back(steps > 0 ? slack * step / steps : slack / 2);
    }
    windows = std::move(longer);
  }
  return windows;
}

}  // namespace cleanfold::trainers
