#pragma once

#include <cstdint>
#include <vector>

#include "settings/settings.hpp"

namespace cleanfold {

enum class Fit { resize, crop_pad };

Fit fit_of(const Settings::Preprocess& preprocess);

/// An output value is the weighted sum of a run of inputs. With no weights it is padding.
struct Taps {
  std::size_t first = 0;
  std::vector<double> weights;
};

/// How far cutting or padding moves the values. Of an odd difference, the extra one is cut or added at the
/// end.
std::int64_t crop_pad_offset(std::size_t from, std::size_t to);

/// For each of `to` values along an axis that had `from`. Resizing is linear, antialiased, and keeps the
/// outer edges in place; cutting and padding keep the centre.
std::vector<Taps> taps_for(Fit fit, std::size_t from, std::size_t to);

}  // namespace cleanfold
