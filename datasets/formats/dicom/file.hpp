#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/formats/dicom/pixel_format.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold {

// All of this throws InputError with the reason alone.

/// What the header of a DICOM file says of its pixels.
struct DicomFile {
  fs::path path;
  VolumeInfo info;                               // of the frames as they are stored
  std::vector<std::optional<Vector>> positions;  // of each frame's first pixel
  std::array<Vector, 3> upright;                 // see upright_directions()
  std::string series, description;
  std::size_t pixel_bytes = 0, room = 0;  // for parse_dicom_pixels()
};

/// Whether the file has DICOM's signature, or starts as those do that were written without one.
bool is_dicom(std::string_view bytes);

/// Empty if the file holds no image, as a DICOMDIR, a report or a set of contours does not.
std::optional<DicomFile> read_dicom_header(const fs::path& path);

/// The decompressed pixels of a file.
class DicomFrames {
 public:
  explicit DicomFrames(const DicomFile& file);

  const DicomAttributes& attributes() const { return parsed_.attributes; }
  /// In the file's units (see ValueMap), with the channels of a pixel side by side.
  void read(std::size_t index, std::span<float> values) const;
  /// As Volume::brightness.
  std::function<double(double)> brightness() const;

 private:
  ParsedDicom parsed_;
  PixelFormat format_;
};

}  // namespace cleanfold
