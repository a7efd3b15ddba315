#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/cache/value_range.hpp"
#include "datasets/formats/npy.hpp"
#include "datasets/geometry/affine.hpp"

namespace cleanfold::datasets {

inline constexpr std::size_t max_voxels = std::size_t{1} << 30;

enum class VolumeKind {
  array,  // or an image: rows and columns, with no orientation
  scan,   // NIfTI, NRRD or MetaImage
  dicom,
};

/// A named part of a mask.
struct Segment {
  std::string name;
  int value = 0;
  std::size_t layer = 0;  // the channel that holds it
};

/// Numbers on a grid, as a file stores them. The arrays run z, y, x, of which x changes fastest.
struct VolumeInfo {
  std::size_t axes = 3;  // 2 for a single slice, and 0 for features, which are channels
  std::size_t channels = 1;
  bool channels_last = false;
  Extent size{1, 1, 1};
  std::array<double, 3> spacing{};                                     // 0 where the file gives none
  std::array<Vector, 3> direction{{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}};  // of unit length
  ValueRange range;
  std::string patient;          // DICOM's patient id
  std::vector<fs::path> files;  // every file that the volume is read from
  std::string note;             // how an array's axes or a scan's values were interpreted
  VolumeKind kind = VolumeKind::array;
  std::optional<Affine> frame;    // voxel indices to patient coordinates, if the file gives them
  bool turned = false;            // an image or radiograph was reoriented by its orientation tag
  std::optional<Affine> qform;    // of a NIfTI file with both transforms; the sform is `frame`
  std::vector<Segment> segments;  // of a segmentation by 3D Slicer or in DICOM
  std::string modality;           // DICOM's Modality
  bool radiograph = false;        // a projection, whose values have no unit
  bool in_suv = false;            // a PET image that was converted to SUV
  std::string scanner;            // DICOM's manufacturer and model

  std::size_t values() const { return channels * size[0] * size[1] * size[2]; }
  /// Sets an axis's spacing and direction from `way`, the vector between adjacent voxels. Does nothing if
  /// that vector is zero or not finite.
  void set_step(std::size_t axis, const Vector& way, double scale = 1);
  /// Sets `frame` from spacing and direction, unless the matrix would be singular. `slice_step` is for slices
  /// that are not stacked along their normal.
  void place_at(const Vector& origin, const std::optional<Vector>& slice_step = std::nullopt);
};

struct Volume {
  VolumeInfo info;
  std::vector<float> values;  // in the file's units; NaN and infinity are kept
  /// For a radiograph: maps a value to its brightness in a viewer, from 0 for black to 1 for white.
  std::function<double(double)> brightness;
};

/// The linear map from stored values to the file's units.
struct Rescale {
  double slope = 1;
  double intercept = 0;

  ValueRange operator()(const ValueRange& stored) const;
};

ValueRange range_of(const NpyType& type);

/// Converts all of `elements`. Values outside the range of float32 become infinite.
void read_values(const NpyType& type, std::string_view elements, const Rescale& rescale, float* out);

/// Readers call this before they allocate. Throws InputError if `info` has no voxels, more than max_voxels,
/// or more than fit in `room` bytes.
void check_claimed_voxels(const VolumeInfo& info, std::size_t bytes_each, std::size_t room);

}  // namespace cleanfold::datasets
