#pragma once

#include <functional>
#include <span>

#include "datasets/formats/dicom/lookup_table.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// Maps a frame's stored values to physical units: the modality LUT or the rescale, the dose grid's scaling,
/// and for PET the SUV factor. MONOCHROME1 is inverted within its range, so that higher is always brighter.
class ValueMap {
 public:
  /// Throws InputError with the reason alone.
  ValueMap(const DicomAttributes& frame, const ValueRange& stored);

  ValueRange range() const { return rescale_(looked_up_); }
  void apply(std::span<float> values) const;
  /// See Volume::brightness. Uses the frame's VOI LUT, else its first window, else the range of its bits.
  std::function<double(double)> brightness() const;

 private:
  DicomAttributes frame_;
  std::optional<LookupTable> table_;
  ValueRange looked_up_;
  Rescale rescale_;
  bool inverted_;
};

}  // namespace cleanfold::datasets
