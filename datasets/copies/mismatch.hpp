#pragma once

#include "datasets/copies/grid.hpp"

namespace cleanfold::datasets::copies {

/// One minus the correlation of the fine detail of two thumbnails, under the mirroring and the shift that
/// align them best: 0 for a perfect copy, and 1 if nothing aligns them. Shifts reach an eighth of each side.
float mismatch(const Grid& a, const Grid& b);

/// Whether there is so little fine detail that rounding and compression can outweigh it.
bool is_smooth(const Grid& grid);

}  // namespace cleanfold::datasets::copies
