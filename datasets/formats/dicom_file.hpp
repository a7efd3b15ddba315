#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// What the header of a DICOM file says of its grey pixels.
struct DicomFile {
  struct Frame {
    std::optional<Vector> position;  // of its first pixel
    Rescale rescale;
  };

  fs::path path;
  VolumeInfo info;  // of the frames as they are stored
  std::vector<Frame> frames;
  std::string series, description;
};

// These throw InputError with the reason alone.

/// Empty if the file holds no image, as a DICOMDIR, a report or a set of contours does not.
std::optional<DicomFile> read_dicom_header(const fs::path& path);
/// All frames in their stored order, rescaled. MONOCHROME1 is inverted, so that more is always brighter.
std::vector<float> decode_dicom_frames(const DicomFile& file);

}  // namespace cleanfold
