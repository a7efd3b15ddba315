#pragma once

#include <algorithm>
#include <cmath>

#include "records/fields.hpp"
#include "settings/settings.hpp"

namespace cleanfold::trainers {

/// The loss scale of fp16 training. Follows PyTorch's GradScaler exactly, but adds a minimum scale. The state
/// is on the host, which checks every step anyway.
struct Scaler {
  float scale = 1;
  int clean_steps = 0;

  static Scaler fresh(const settings::Settings::Scaler& settings) {
    return {static_cast<float>(settings.init_scale)};
  }

  bool at_floor(const settings::Settings::Scaler& settings) const {
    return scale <= static_cast<float>(settings.min_scale);
  }

  void update(bool overflowed, const settings::Settings::Scaler& settings) {
    if (overflowed) {
      scale = static_cast<float>(std::max(scale * settings.backoff_factor, settings.min_scale));
      clean_steps = 0;
    } else if (++clean_steps >= settings.growth_interval) {
      const auto grown = static_cast<float>(scale * settings.growth_factor);
      if (std::isfinite(grown)) scale = grown;
      clean_steps = 0;
    }
  }

  CLEANFOLD_JSON_FIELDS(Scaler, scale, clean_steps)
};

}  // namespace cleanfold::trainers
