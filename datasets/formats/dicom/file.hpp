#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/formats/dicom/pixel_format.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// Everything here throws InputError with the reason alone; the caller adds the file's name.

/// What the header of a DICOM file says of its pixels.
struct DicomFile {
  fs::path path;
  VolumeInfo info;                               // of the frames as they are stored
  std::vector<std::optional<Vector>> positions;  // of each frame's first pixel
  std::array<Vector, 3> upright;                 // see upright_directions()
  std::string series, description;
  std::size_t pixel_bytes = 0, room = 0;  // for parse_dicom_pixels()
};

/// Whether the file has DICOM's signature, or starts like a DICOM file that was written without a preamble.
bool is_dicom(std::string_view bytes);

/// nullopt if the file holds no image, such as a DICOMDIR, a report or a set of contours.
std::optional<DicomFile> read_dicom_header(const fs::path& path);

/// The decompressed pixels of a file.
class DicomFrames {
 public:
  explicit DicomFrames(const DicomFile& file);

  const DicomAttributes& attributes() const { return parsed_.attributes; }
  /// Reads one frame, in the file's units (see ValueMap), with channels last.
  void read(std::size_t index, std::span<float> values) const;
  /// See Volume::brightness.
  std::function<double(double)> brightness() const;

 private:
  ParsedDicom parsed_;
  PixelFormat format_;
};

}  // namespace cleanfold::datasets
