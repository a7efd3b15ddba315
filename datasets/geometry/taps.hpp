#pragma once

#include <cstdint>
#include <vector>

#include "settings/settings.hpp"

namespace cleanfold::datasets {

enum class Fit { resize, crop_pad };

Fit fit_of(const settings::Settings::Preprocess& preprocess);

/// The filter taps of one output value: weights for consecutive inputs. An output with no weights is padding.
struct Taps {
  std::size_t first = 0;
  std::vector<double> weights;
};

/// The index offset from a centre crop (negative) or from padding (positive). If the difference is odd, the
/// extra value is cropped or added at the end.
std::int64_t crop_pad_offset(std::size_t from, std::size_t to);

/// The taps of each output value, for an axis that goes from length `from` to `to`. Resizing is linear and
/// antialiased, as with align_corners=False. Cropping and padding keep the centre.
std::vector<Taps> taps_for(Fit fit, std::size_t from, std::size_t to);

}  // namespace cleanfold::datasets
