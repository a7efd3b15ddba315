#pragma once

#include <array>
#include <optional>
#include <string>

namespace cleanfold::datasets {

/// How the pages of a TIFF file map to channels and slices, according to its ImageJ or OME description.
struct TiffAxes {
  std::size_t channels = 1;
  std::size_t slices = 1;           // or time points, in a file that has no z axis
  bool channels_first = true;       // page order: the channel changes faster than the slice
  std::array<double, 3> spacing{};  // in millimetres along z, y and x; 0 where it is not given

  std::size_t pages() const { return channels * slices; }
};

/// nullopt unless the description is ImageJ's or OME's. `pixel_size` and `samples` come from the first page.
/// Throws InputError, with the reason alone, for a file that is not one image or volume.
std::optional<TiffAxes> read_tiff_axes(const std::string& description, std::array<double, 2> pixel_size,
                                       std::size_t samples);

}  // namespace cleanfold::datasets
