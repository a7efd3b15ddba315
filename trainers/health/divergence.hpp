#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "records/fields.hpp"

namespace cleanfold::trainers {

/// Distinguishes a diverging loss from the temporary spikes that are common early in training.
///
/// Losses are compared with `yardstick`, the loss of an untrained network, and not with the recent loss: late
/// in training, one hard batch can be a thousand times the running mean and still be harmless.
///
/// A step is "high" if its loss exceeds 4 * yardstick. A "rise" starts at a high step, and ends after 5
/// consecutive steps that are not high. A high step is a divergence in any of these cases:
/// - its loss exceeds `factor` * yardstick, is the peak of the rise, and the rise has 3 or more high steps;
/// - its loss exceeds `factor` * yardstick, and the rise has 20 or more high steps;
/// - its loss exceeds 100 * `factor` * yardstick.
struct DivergenceDetector {
  double yardstick = NAN;
  std::int64_t rise_began = -1;
  std::vector<double> rise;  // the last losses of the rise
  double peak = 0;
  int high_steps = 0;
  int calm_steps = 0;

  bool rising() const { return rise_began >= 0; }
  bool is_runaway(double loss, double factor) const { return loss > factor * yardstick; }
  /// Whether the weights that gave this loss are safe to roll back to.
  bool is_calm(double loss) const { return !rising() && loss <= 1.5 * yardstick; }

  /// `loss` must be finite. `chance` is the loss of a uniform guess. Returns true for a divergence.
  bool observe(std::int64_t step, double loss, double chance, double factor) {
    if (std::isnan(yardstick)) yardstick = std::max(std::abs(loss), chance);
    if (loss <= 4 * yardstick) {
      if (rising() && ++calm_steps >= 5) forget_rise();
      return false;
    }
    if (!rising()) rise_began = step;
    calm_steps = 0;
    if (rise.size() == 8) rise.erase(rise.begin());
    rise.push_back(loss);
    peak = std::max(peak, loss);
    const bool persists = ++high_steps >= (loss == peak ? 3 : 20);
    return is_runaway(loss, persists ? factor : 100 * factor);
  }

  void forget_rise() { *this = {yardstick}; }

  CLEANFOLD_JSON_FIELDS(DivergenceDetector, yardstick, rise_began, rise, peak, high_steps, calm_steps)
};

}  // namespace cleanfold::trainers
