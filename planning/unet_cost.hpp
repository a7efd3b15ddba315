#pragma once

#include <numeric>

#include "settings/settings.hpp"

namespace cleanfold::planning {

double positions_in(const auto& size) {
  return std::accumulate(size.begin(), size.end(), 1.0, std::multiplies<double>());
}

/// What one forward pass of one patch takes.
struct NetworkCost {
  double flops = 0;
  double activations = 0;  // the values that are kept for the backward pass
  double widest = 0;       // the values of the largest tensor
  double parameters = 0;
};

/// Of the built-in U-Net, on train.patch.
NetworkCost unet_cost(const settings::Settings& settings, std::int64_t channels, std::size_t classes);

/// The peak of a training step, with the optimizer's state and the program itself.
double training_bytes(const settings::Settings& settings, const NetworkCost& cost, std::size_t classes,
                      bool on_gpu);

/// The peak while a window is predicted, without what is blended.
double window_bytes(const settings::Settings& settings, const NetworkCost& cost, std::size_t classes,
                    bool on_gpu);

/// The positions of train.patch.
double patch_positions(const settings::Settings& settings);

}  // namespace cleanfold::planning
