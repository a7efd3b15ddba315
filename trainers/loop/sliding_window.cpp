#include "trainers/loop/sliding_window.hpp"

#include <ATen/ATen.h>

#include "trainers/device/gpu.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold::trainers {
namespace {

at::Tensor resized(const at::Tensor& values, c10::IntArrayRef size) {
  if (values.sizes() == size) return values;
  const at::Tensor batch = values.unsqueeze(0).unsqueeze(0);
  return (size.size() == 2 ? at::upsample_bilinear2d(batch, size, /*align_corners=*/false)
                           : at::upsample_trilinear3d(batch, size, /*align_corners=*/false))[0][0];
}

// Decides by total memory, not free memory, so that the device and its rounding do not depend on other
// processes. The estimate covers the sums, the ensemble's sums, and a few copies of one class on the original
// grid.
c10::Device device_with_room(c10::Device device, int workers, std::int64_t classes, c10::IntArrayRef grid,
                             c10::IntArrayRef original) {
  const std::int64_t values =
      (classes + 3) * (c10::multiply_integers(grid) + c10::multiply_integers(original));
  return device.is_cuda() && values * 4 <= gpu::memory(device).total / 8 / workers ? device : c10::kCPU;
}

}  // namespace

SlidingWindow::SlidingWindow(std::int64_t classes, std::vector<std::int64_t> grid,
                             datasets::Placement placement, const settings::Settings& settings,
                             c10::Device device)
    : grid_(std::move(grid)), placement_(std::move(placement)), weights_(at::ones({})) {
  for (const std::int64_t length : settings.train.patch) {
    // A Gaussian whose standard deviation is an eighth of the window.
    const at::Tensor place = (at::arange(length, at::kFloat) + 0.5) / length - 0.5;
    weights_ = weights_.unsqueeze(-1) * (-32 * place.square()).exp();
  }
  std::vector<std::int64_t> shape = grid_;
  shape.insert(shape.begin(), classes);
  sums_ = at::zeros(
      shape, device_with_room(device, settings.run.workers_per_device, classes, grid_, placement_.original));
  weights_ = send(weights_, sums_.device());
}

void SlidingWindow::add(std::span<const Window> windows, const at::Tensor& logits) {
  const at::Tensor weighted = logits.softmax(1).to(sums_.device()) * weights_;
  for (std::int64_t i = 0; i < std::ssize(windows); ++i)
    windows[i].inside(sums_).add_(windows[i].unpadded(weighted[i], grid_));
}

// Class by class, so that a large scan never has all of its probabilities on the original grid at once.
at::Tensor SlidingWindow::on_original_grid(
    const std::function<void(std::int64_t, const at::Tensor&)>& visit) const {
  const Window original{placement_.offset, placement_.stretched};
  const at::Tensor total = original.inside(sums_).sum(0);
  at::Tensor classes = at::zeros(placement_.original, sums_.options().dtype(at::kByte));
  at::Tensor best;
  for (std::int64_t c = 0; c < sums_.size(0); ++c) {
    const at::Tensor probability = resized(
        original.padded(original.inside(sums_[c]) / total, grid_, c == 0 ? 1 : 0), placement_.original);
    if (c > 0) classes.masked_fill_(probability > best, c);
    best = c > 0 ? at::maximum(best, probability) : probability;
    visit(c, probability);
  }
  return classes.cpu();
}

at::Tensor SlidingWindow::slice(std::int64_t index) const {
  return (grid_.size() == 3 ? sums_.select(1, index) : sums_).argmax(0).to(at::kByte).cpu();
}

std::vector<double> overlap_counts(const at::Tensor& predicted, std::span<const std::uint8_t> truth,
                                   std::size_t classes) {
  std::vector<double> counts(3 * classes);
  const auto* guesses = predicted.const_data_ptr<std::uint8_t>();
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (truth[i] == datasets::ignored_class) continue;
    if (guesses[i] == truth[i]) ++counts[3 * truth[i]];
    ++counts[3 * guesses[i] + 1];
    ++counts[3 * truth[i] + 2];
  }
  return counts;
}

double mean_dice(std::span<const double> counts) {
  double sum = 0;
  double classes = 0;
  for (std::size_t i = 3; i < counts.size(); i += 3) {
    if (counts[i + 1] + counts[i + 2] == 0) continue;
    sum += 2 * counts[i] / (counts[i + 1] + counts[i + 2]);
    ++classes;
  }
  return classes > 0 ? sum / classes : 1;
}

}  // namespace cleanfold::trainers
