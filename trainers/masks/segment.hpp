#pragma once

#include "records/run_record.hpp"
#include "tasks/segmentation.hpp"
#include "trainers/masks/sliding_window.hpp"

namespace cleanfold::trainers {

/// The prediction for one case, on its original grid.
struct PredictedMask {
  std::vector<std::uint8_t> classes;
  tasks::Grid grid;
  /// One minus the mean Dice between each network's own mask and this one, before any component is removed.
  double disagreement = 0;

  /// `regions` are indices into scored_regions().
  void keep_largest_components(const tasks::Samples& samples, const std::vector<int>& regions);
  /// The case's Outputs::values.
  std::vector<double> measure(const tasks::Samples& samples, std::span<const std::uint8_t> truth,
                              const settings::Settings& settings,
                              const std::function<void()>& heartbeat) const;
};

/// Segments a case by the mean probabilities of the networks. Beyond the mask itself, the memory does not
/// grow with the case; see ScoringMemory. `progress` is called often, with the share that is done.
PredictedMask segment(std::span<const WindowedNetwork> networks, const tasks::Samples& samples,
                      const records::Recipe& recipe, int row, c10::Device device,
                      const std::function<void(double)>& progress);

/// The elements of a contiguous tensor of bytes.
inline std::span<const std::uint8_t> bytes_of(const at::Tensor& plain) {
  return {plain.const_data_ptr<std::uint8_t>(), static_cast<std::size_t>(plain.numel())};
}

}  // namespace cleanfold::trainers
