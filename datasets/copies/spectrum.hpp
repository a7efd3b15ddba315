#pragma once

#include "datasets/copies/thumbnail.hpp"

namespace cleanfold::datasets::copies {

/// For each thumbnail, the Fourier magnitudes of its lowest frequencies, minus their means over all
/// thumbnails. They change little under a shift, and not at all under mirroring or a scaling of intensity.
std::vector<UnitVector> spectra_of(const std::vector<const Thumbnail*>& thumbnails, const Shape& shape);

}  // namespace cleanfold::datasets::copies
