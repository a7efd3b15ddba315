#include "datasets/sources/volume_file.hpp"

#include "datasets/formats/array.hpp"
#include "datasets/formats/dicom/file.hpp"
#include "datasets/formats/dicom/series.hpp"
#include "datasets/formats/image.hpp"
#include "datasets/formats/itk.hpp"
#include "datasets/formats/nifti.hpp"
#include "datasets/formats/spacing_file.hpp"
#include "datasets/formats/tiff.hpp"

namespace cleanfold::datasets {
namespace {

bool is_npy(std::string_view bytes) {
  return bytes.starts_with("\x93NUMPY");
}

}  // namespace

bool is_volume(std::string_view bytes) {
  return is_dicom(bytes) || has_text_header(bytes) || is_npy(bytes) || is_tiff(bytes) || is_nifti(bytes);
}

// DICOM is tested before TIFF, since a DICOM file's preamble may be a TIFF header.
std::optional<VolumeInfo> read_volume_info(const fs::path& path, bool three_axes) {
  if (fs::is_directory(path)) return read_dicom_info(path);
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (is_dicom(bytes)) return read_dicom_info(path);
  if (has_text_header(bytes)) return read_itk_info(read_text_header(path));
  std::optional<VolumeInfo> info;
  if (is_npy(bytes)) {
    info = read_npy_info(bytes, three_axes);
  } else if (is_tiff(bytes)) {
    if (!is_tiff_image(bytes)) info = read_tiff_stack_info(bytes);
  } else if (is_nifti(bytes)) {
    info = read_nifti_info(bytes);
  }
  if (!info) {
    const auto pair = is_image(bytes) ? std::nullopt : NiftiPair::of(path);
    return pair ? std::optional(pair->info()) : std::nullopt;
  }
  info->files = {path};
  if (is_tiff(bytes)) apply_spacing_file(path, *info);
  return info;
}

Volume decode_volume(const fs::path& path, bool three_axes) {
  if (fs::is_directory(path)) return decode_dicom(path);
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (is_dicom(bytes)) return decode_dicom(path);
  if (has_text_header(bytes)) return decode_itk(read_text_header(path));
  if (is_npy(bytes)) return decode_npy(bytes, three_axes);
  if (is_tiff(bytes)) {
    Volume volume = decode_tiff_stack(bytes);
    apply_spacing_file(path, volume.info);
    return volume;
  }
  const auto pair = is_nifti(bytes) ? std::nullopt : NiftiPair::of(path);
  return pair ? pair->decode() : decode_nifti(bytes);
}

}  // namespace cleanfold::datasets
