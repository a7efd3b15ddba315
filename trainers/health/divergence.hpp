#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "records/fields.hpp"

namespace cleanfold {

/// Tells a loss that runs away from one that spikes and comes back, as young networks' losses do.
///
/// The yardstick is the loss of an untrained network, not the recent loss: late in training, one hard batch
/// can be a thousand times the running mean and mean nothing. A rise begins above 4 yardsticks and ends
/// after 5 steps below. It is a divergence when a step is `factor` yardsticks high, if that is the rise's
/// peak from its third high step on, or at all from its twentieth on; and when any step is 100 times higher
/// still.
struct DivergenceDetector {
  double yardstick = NAN;
  std::int64_t rise_began = -1;
  std::vector<double> rise;  // the last losses of the rise
  double peak = 0;
  int high_steps = 0;
  int calm_steps = 0;

  bool rising() const { return rise_began >= 0; }
  bool is_runaway(double loss, double factor) const { return loss > factor * yardstick; }
  /// Whether weights that gave this loss are worth going back to.
  bool is_calm(double loss) const { return !rising() && loss <= 1.5 * yardstick; }

  /// Takes a finite loss. `chance` is the loss of a uniform guess. True for a divergence.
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

}  // namespace cleanfold
