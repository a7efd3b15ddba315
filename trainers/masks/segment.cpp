#include "trainers/masks/segment.hpp"

#include <ATen/ATen.h>

#include "base/arithmetic.hpp"
#include "settings/scoring_memory.hpp"
#include "tasks/masks/components.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/host_memory.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/objectives/segmentation.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t chunk_values = 1 << 22;
// Narrower columns would save little memory, and predict each window dozens of times.
constexpr double narrowest_column = 0.5;  // in windows
constexpr double bytes_worth_trimming = 1e8;

// Picks each position's class from probabilities [positions..., classes], or from a multiple of them.
class Decision {
 public:
  Decision(const tasks::Samples& samples, c10::Device device) {
    if (samples.regions.empty()) return;
    // The class that is expected to be wrong in the fewest regions: each region that has it gains its
    // probability minus a half. Among classes in the same regions, the most probable wins.
    const at::Tensor members = membership_of(samples.regions, std::ssize(samples.classes));
    gains_ = send(at::mm(members - 0.5, members.t()) + 1e-4 * at::eye(members.size(0)), device);
  }

  at::Tensor operator()(const at::Tensor& probabilities) const {
    const NoTf32Guard no_tf32;
    const at::Tensor scores = gains_.defined() ? probabilities.matmul(gains_) : probabilities;
    return std::get<1>(scores.max(-1)).to(at::kByte).cpu().contiguous();
  }

 private:
  at::Tensor gains_;  // [true class, chosen class]
};

// The largest chunk for which the columns fit `bytes`. Columns are cut where they span the most windows.
std::vector<std::int64_t> chunk_size_for(const std::vector<SlidingWindow>& windows, std::int64_t classes,
                                         double bytes) {
  const SlidingWindow& first = windows.front();
  const std::vector<std::int64_t>& whole = first.original_size();
  std::vector<std::int64_t> size = whole;
  for (;;) {
    const std::int64_t slice = classes * c10::multiply_integers(c10::IntArrayRef(size).slice(1));
    size[0] = std::clamp<std::int64_t>(chunk_values / slice, 1, divide_up(whole[0], 8));
    double needed = 0;
    for (const SlidingWindow& one : windows) needed += one.bytes_for(size);
    const auto width = [&](std::size_t axis) {
      return size[axis] > 1 ? first.windows_along(axis, size[axis]) : 0;
    };
    const std::size_t widest = size.size() == 3 && width(2) > width(1) ? 2 : 1;
    if (needed <= bytes || width(widest) <= narrowest_column) return size;
    size[widest] = divide_up(whole[widest], divide_up(whole[widest], size[widest] - 1));
  }
}

// Boxes of `size`, or smaller at the far ends, that tile `whole`.
std::vector<Window> tiles_of(const Window& whole, c10::IntArrayRef size) {
  std::vector<Window> tiles = {whole};
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    for (Window tile : std::exchange(tiles, {})) {
      for (; tile.corner[axis] < whole.end(axis); tile.corner[axis] += size[axis]) {
        tile.size[axis] = std::min(size[axis], whole.end(axis) - tile.corner[axis]);
        tiles.push_back(tile);
      }
    }
  }
  return tiles;
}

}  // namespace

PredictedMask segment(std::span<const WindowedNetwork> networks, const tasks::Samples& samples,
                      const records::Recipe& recipe, int row, c10::Device device,
                      const std::function<void(double)>& progress) {
  const std::int64_t classes = std::ssize(samples.classes);
  const auto memory_for = [&](const WindowedNetwork& network) {
    return settings::ScoringMemory(network.settings, classes,
                                   device.is_cuda() ? static_cast<double>(gpu::memory(device).total) : 0);
  };
  std::vector<SlidingWindow> windows;
  for (const WindowedNetwork& network : networks) {
    const Batching batching = network.sampler.batching(1);
    const int in_training = divide_up(batching.batch_size, batching.microbatches);
    windows.emplace_back(network, row, classes, std::min(in_training, memory_for(network).most_windows),
                         device);
  }
  const Window whole = Window::whole(windows.front().original_size());
  const std::vector<std::int64_t> chunk_size =
      chunk_size_for(windows, classes, memory_for(networks[0]).blending);
  if (windows.front().bytes_for(chunk_size) > bytes_worth_trimming) return_freed_memory();
  for (SlidingWindow& one : windows) one.reserve(chunk_size);

  PredictedMask mask{std::vector<std::uint8_t>(c10::multiply_integers(whole.size)),
                     tasks::Grid::of(whole.size, recipe.spacings.at(row))};
  const at::Tensor canvas = at::from_blob(mask.classes.data(), whole.size, at::kByte);
  const Decision decide(samples, device);
  std::vector agreements(networks.size() > 1 ? networks.size() : 0, tasks::ClassCounts(classes));
  std::vector<std::int64_t> column_size = chunk_size;
  column_size[0] = whole.size[0];
  double done = 0;
  for (const Window& column : tiles_of(whole, column_size)) {
    for (SlidingWindow& one : windows) one.begin(column);
    for (const Window& chunk : tiles_of(column, chunk_size)) {
      at::Tensor sums;
      std::vector<at::Tensor> opinions;
      for (SlidingWindow& one : windows) {
        const at::Tensor probabilities = one.probabilities(chunk);
        if (!agreements.empty()) opinions.push_back(decide(probabilities));
        sums = sums.defined() ? sums.add_(probabilities) : probabilities;
      }
      const at::Tensor decided = decide(sums);
      chunk.inside(canvas).copy_(decided);
      for (std::size_t i = 0; i < opinions.size(); ++i)
        agreements[i].add(bytes_of(opinions[i]), bytes_of(decided));
      done += static_cast<double>(decided.numel());
      progress(done / static_cast<double>(mask.classes.size()));
    }
  }
  for (const tasks::ClassCounts& counts : agreements)
    mask.disagreement += (1 - counts.mean_dice()) / static_cast<double>(agreements.size());
  return mask;
}

void PredictedMask::keep_largest_components(const tasks::Samples& samples, const std::vector<int>& regions) {
  tasks::keep_largest_components(classes, grid, tasks::scored_regions(samples), regions);
}

std::vector<double> PredictedMask::measure(const tasks::Samples& samples, std::span<const std::uint8_t> truth,
                                           const settings::Settings& settings,
                                           const std::function<void()>& heartbeat) const {
  return tasks::measure_case(samples, classes, truth, grid,
                             {settings.metrics.tolerance.numbers, settings.metrics.lesion_iou}, heartbeat);
}

}  // namespace cleanfold::trainers
