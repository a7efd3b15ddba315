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

namespace cleanfold {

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
  std::vector<fs::path> files;  // all that it is read from
  std::string note;             // what an array's shape or a scan's values were taken for
  VolumeKind kind = VolumeKind::array;
  std::optional<Affine> frame;    // where its voxels lie in the patient, if the file says
  bool turned = false;            // of an image or a radiograph: by its orientation tag
  std::optional<Affine> qform;    // of a NIfTI file that has this beside its sform, which is `frame`
  std::vector<Segment> segments;  // of a segmentation by 3D Slicer or in DICOM
  std::string modality;           // DICOM's
  bool radiograph = false;        // a projection, whose values have no unit
  bool in_suv = false;            // of PET

  std::size_t values() const { return channels * size[0] * size[1] * size[2]; }
  /// Takes spacing and direction from the way between two neighbours, unless that is zero or not finite.
  void set_step(std::size_t axis, const Vector& way, double scale = 1);
  /// Sets the frame from spacing and direction, unless they span no space. `slice_step` is for slices that
  /// are not stacked along their normal.
  void place_at(const Vector& origin, const std::optional<Vector>& slice_step = std::nullopt);
};

struct Volume {
  VolumeInfo info;
  std::vector<float> values;  // in the file's units; NaN and infinity are kept
  /// Of a radiograph: from a value to how a viewer shows it, between 0 for black and 1 for white.
  std::function<double(double)> brightness;
};

/// From stored numbers to the file's units.
struct Rescale {
  double slope = 1;
  double intercept = 0;

  ValueRange operator()(const ValueRange& stored) const;
};

ValueRange range_of(const NpyType& type);

/// Converts all of `elements`. What is beyond float32 becomes infinite.
void read_values(const NpyType& type, std::string_view elements, const Rescale& rescale, float* out);

/// For readers, before they allocate: throws InputError for no voxels, for too many, and for more than
/// `room` bytes can hold.
void check_claimed_voxels(const VolumeInfo& info, std::size_t bytes_each, std::size_t room);

}  // namespace cleanfold
