#include "trainers/masks/sliding_window.hpp"

#include <ATen/ATen.h>

#include "trainers/device/transfer.hpp"

namespace cleanfold::trainers {
namespace {

// The most values of a temporary tensor, where a slice is smaller.
constexpr std::int64_t values_at_once = 1 << 22;

// A Gaussian whose standard deviation is an eighth of the window.
at::Tensor gaussian_weights(const std::vector<int>& patch) {
  at::Tensor weights = at::ones({});
  for (const std::int64_t length : patch) {
    const at::Tensor place = (at::arange(length, at::kFloat) + 0.5) / length - 0.5;
    weights = weights.unsqueeze(-1) * (-32 * place.square()).exp();
  }
  return weights.unsqueeze(-1);
}

// A view of `part` in `values`, whose first axes cover `whole`.
at::Tensor part_of(at::Tensor values, const Window& whole, const Window& part) {
  for (std::int64_t axis = 0; axis < std::ssize(part.size); ++axis)
    values = values.narrow(axis, part.corner[axis] - whole.corner[axis], part.size[axis]);
  return values;
}

// Every subset of the axes, counted from the end. The empty one is first.
std::vector<std::vector<std::int64_t>> flips_of(const std::vector<std::string>& axes) {
  std::vector<std::vector<std::int64_t>> flips(1);
  for (std::int64_t axis = 0; axis < std::ssize(axis_names); ++axis) {
    if (std::ranges::count(axes, axis_names.at(axis)) == 0) continue;
    for (std::vector<std::int64_t> flip : std::vector(flips)) {
      flip.push_back(-1 - axis);
      flips.push_back(flip);
    }
  }
  return flips;
}

}  // namespace

SlidingWindow::SlidingWindow(const WindowedNetwork& network, int row, std::int64_t classes,
                             int windows_at_once, c10::Device device)
    : network_(network),
      row_(row),
      classes_(classes),
      // With flips, the order of the sums would depend on which windows share a pass.
      windows_at_once_(network.mirror.empty() ? windows_at_once : 1),
      device_(device),
      grid_(Window::whole(network.sampler.box_of(row).size)),
      placement_(network.sampler.placement_of(row)),
      windows_(sliding_windows(grid_.size, network.sampler.patch(), network.settings.train.overlap)),
      is_seen_(windows_.size()),
      weights_(send(gaussian_weights(network.settings.train.patch), device)) {}

// As in an interpolation with align_corners=False.
double SlidingWindow::source_position(std::size_t axis, std::int64_t index) const {
  const auto length = static_cast<double>(placement_.stretched[axis]);
  const double step = length / static_cast<double>(placement_.original[axis]);
  return std::clamp((static_cast<double>(index) + 0.5) * step - 0.5, 0.0, length - 1);
}

// The box around the positions that `box` is interpolated from. It may reach outside `grid_`.
Window SlidingWindow::source_of(const Window& box) const {
  Window source;
  for (std::size_t axis = 0; axis < box.size.size(); ++axis) {
    const auto first = static_cast<std::int64_t>(source_position(axis, box.corner[axis]));
    const auto last = static_cast<std::int64_t>(std::ceil(source_position(axis, box.end(axis) - 1)));
    source.corner.push_back(first + placement_.offset[axis]);
    source.size.push_back(last - first + 1);
  }
  return source;
}

double SlidingWindow::windows_along(std::size_t axis, std::int64_t size) const {
  return static_cast<double>(size * placement_.stretched[axis]) /
         static_cast<double>(placement_.original[axis] * network_.settings.train.patch[axis]);
}

std::vector<std::int64_t> SlidingWindow::ring_shape(c10::IntArrayRef chunk_size) const {
  std::vector<std::int64_t> shape;
  for (std::size_t axis = 0; axis < chunk_size.size(); ++axis) {
    const std::int64_t source = chunk_size[axis] * placement_.stretched[axis] / placement_.original[axis] + 3;
    shape.push_back(std::min(source + (axis == 0 ? network_.settings.train.patch[0] : 0), grid_.size[axis]));
  }
  shape.push_back(classes_);
  return shape;
}

double SlidingWindow::bytes_for(c10::IntArrayRef chunk_size) const {
  return static_cast<double>(c10::multiply_integers(ring_shape(chunk_size)) * sizeof(float));
}

void SlidingWindow::reserve(c10::IntArrayRef chunk_size) {
  memory_ = at::empty(ring_shape(chunk_size), at::device(device_).dtype(at::kFloat));
}

void SlidingWindow::begin(const Window& column) {
  column_ = source_of(column).intersection(grid_);
  sums_ = memory_;
  for (std::int64_t axis = 1; axis < std::ssize(column_.size); ++axis)
    sums_ = sums_.narrow(axis, 0, column_.size[axis]);
  next_window_ = 0;
  cleared_ = 0;
}

at::Tensor SlidingWindow::probabilities(const Window& chunk) {
  const Window source = source_of(chunk);
  const Window covered = source.intersection(grid_);
  at::Tensor blended;
  if (!covered.empty()) {
    blend(covered);
    const at::Tensor slices = at::arange(covered.corner[0], covered.end(0), sums_.options().dtype(at::kLong));
    blended = sums_.index_select(0, slices.remainder(sums_.size(0)));
    blended.div_(blended.sum(-1, /*keepdim=*/true));
    if (covered.size == source.size) return resampled(blended, source, chunk);
  }
  std::vector<std::int64_t> shape = source.size;
  shape.push_back(classes_);
  const at::Tensor padded = sums_.new_zeros(shape);
  padded.select(-1, 0).fill_(1);
  if (blended.defined()) part_of(padded, source, covered).copy_(blended);
  return resampled(padded, source, chunk);
}

at::Tensor SlidingWindow::resampled(at::Tensor values, const Window& source, const Window& chunk) const {
  for (std::int64_t axis = std::ssize(chunk.size) - 1; axis >= 0; --axis) {
    if (placement_.stretched[axis] == placement_.original[axis]) continue;
    std::vector<double> positions;
    for (std::int64_t index = chunk.corner[axis]; index < chunk.end(axis); ++index)
      positions.push_back(source_position(axis, index));
    const at::Tensor places = send(at::tensor(positions, at::kDouble), device_);
    const auto values_at = [&](const at::Tensor& whole) {
      return values.index_select(axis, whole.to(at::kLong) + (placement_.offset[axis] - source.corner[axis]));
    };
    std::vector<std::int64_t> shape(values.dim(), 1);
    shape[axis] = -1;
    const at::Tensor share = places.frac().to(at::kFloat).view(shape);
    values = values_at(places.floor()).mul_(1 - share).add_(values_at(places.ceil()).mul_(share));
  }
  return values;
}

// Adds all windows that are left and reach the slices of `needed`. Earlier slices are not read again.
void SlidingWindow::blend(const Window& needed) {
  Window open = column_;
  open.corner[0] = needed.corner[0];
  open.size[0] = grid_.size[0] - needed.corner[0];
  std::vector<std::size_t> pass;
  for (; next_window_ < windows_.size() && windows_[next_window_].corner[0] < needed.end(0); ++next_window_) {
    if (windows_[next_window_].intersection(open).empty()) continue;
    if (pass.size() == windows_at_once_ || (!pass.empty() && is_seen_[pass[0]] != is_seen_[next_window_]))
      predict(std::exchange(pass, {}), open);
    pass.push_back(next_window_);
  }
  if (!pass.empty()) predict(pass, open);
}

void SlidingWindow::predict(std::span<const std::size_t> indices, const Window& open) {
  const bool is_new = !is_seen_[indices.front()];
  std::vector<Window> windows;
  for (const std::size_t index : indices) {
    windows.push_back(windows_[index]);
    is_seen_[index] = true;
  }
  const Microbatch plain = network_.sampler.windows_of(row_, windows);
  for (const std::vector<std::int64_t>& flip : flips_of(network_.mirror)) {
    Microbatch microbatch = plain;
    if (!flip.empty()) {
      microbatch.inputs = plain.inputs.flip(flip);
      microbatch.targets = plain.targets.flip(flip);
    } else if (!network_.mirror.empty()) {
      microbatch.inputs = plain.inputs.clone();  // a network may change its input in place
    }
    const at::Tensor logits = network_.logits_of(microbatch, is_new && flip.empty());
    for (std::int64_t i = 0; i < std::ssize(windows); ++i) add(windows[i], logits[i], flip, open);
  }
}

// `logits` are [classes, positions...], as the network gave them for the flipped window.
void SlidingWindow::add(const Window& window, const at::Tensor& logits, c10::IntArrayRef flipped,
                        const Window& open) {
  Window piece = window.intersection(open);
  const std::int64_t end = piece.end(0);
  const std::int64_t ring = sums_.size(0);
  for (cleared_ = std::max(cleared_, open.corner[0]); cleared_ < end;) {
    const std::int64_t count = std::min(end - cleared_, ring - cleared_ % ring);
    sums_.narrow(0, cleared_ % ring, count).zero_();
    cleared_ += count;
  }
  const std::int64_t most_slices =
      std::max<std::int64_t>(1, values_at_once * window.size[0] / logits.numel());
  for (; piece.corner[0] < end; piece.corner[0] += piece.size[0]) {
    piece.size[0] = std::min({most_slices, end - piece.corner[0], ring - piece.corner[0] % ring});
    Window mirrored = piece;
    std::vector<std::int64_t> axes;
    for (const std::int64_t from_end : flipped) {
      const std::int64_t axis = axes.emplace_back(from_end + std::ssize(piece.size));
      mirrored.corner[axis] = window.corner[axis] + window.end(axis) - piece.end(axis);
    }
    const at::Tensor own = part_of(logits.movedim(0, -1), window, mirrored);
    const at::Tensor weighted =
        (axes.empty() ? own : own.flip(axes)).softmax(-1).mul_(part_of(weights_, window, piece));
    Window lap = column_;
    lap.corner[0] = piece.corner[0] / ring * ring;
    part_of(sums_, lap, piece).add_(weighted);
  }
}

}  // namespace cleanfold::trainers
