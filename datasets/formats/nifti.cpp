#include "datasets/formats/nifti.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/formats/inflate.hpp"
#include "datasets/formats/nifti_header.hpp"

namespace cleanfold::datasets {
namespace {

using Field = NiftiHeader::Field;

constexpr int rgb_code = NiftiHeader::rgb_code;
constexpr double max_extension_bytes = 1 << 28;

class NiftiReader {
 public:
  // `bytes` is the file with the voxels. `in_front` says that this file starts with the header.
  NiftiReader(NiftiHeader header, std::string_view bytes, bool in_front)
      : bytes_(bytes), header_(std::move(header)), version_(&header_.fields()) {
    read_shape();
    read_type();
    read_geometry();
    const double offset = get(version_->vox_offset);
    if (!(offset >= 0 && offset <= max_extension_bytes))
      NiftiHeader::damaged(fmt::format("voxels at byte {}", offset));
    offset_ = std::max(static_cast<std::size_t>(offset), in_front ? version_->header_bytes + 4 : 0);
    const std::size_t most = bytes.size() * (is_gzip(bytes) ? best_deflate_ratio : 1);
    check_claimed_voxels(info_, type_.bytes, most - std::min(most, offset_));
  }

  const VolumeInfo& info() const { return info_; }

  Volume decode() const {
    const std::size_t size = info_.values() * type_.bytes;
    const std::string inflated = is_gzip(bytes_) ? inflate_checked(bytes_, offset_ + size) : "";
    const std::string_view file = is_gzip(bytes_) ? std::string_view(inflated) : bytes_;
    Volume volume{info_, std::vector<float>(info_.values())};
    read_values(type_, file.substr(offset_, size), rescale_, volume.values.data());
    return volume;
  }

 private:
  double get(const Field& field, std::size_t index = 0) const { return header_.get(field, index); }

  void read_shape() {
    const double rank = get(version_->dim);
    if (rank < 2 || rank > 7) NiftiHeader::damaged(fmt::format("expected 2 to 7 axes, found {}", rank));
    for (std::size_t axis = 1; axis <= static_cast<std::size_t>(rank); ++axis) {
      const double length = get(version_->dim, axis);
      if (length < 1 || length > max_voxels)
        NiftiHeader::damaged(fmt::format("an axis of length {}", length));
      std::size_t& product = axis <= 3 ? info_.size[3 - axis] : info_.channels;
      product = std::min(product * static_cast<std::size_t>(length), max_voxels + 1);
    }
    if (info_.size[0] == 1) info_.axes = 2;
  }

  void read_type() {
    const auto& types = NiftiHeader::types;
    const auto code = static_cast<int>(get(version_->datatype));
    const auto* const known = std::ranges::find(types, code, &std::pair<int, NpyType>::first);
    if (known == types.end() || (code == rgb_code && info_.channels > 1)) {
      throw InputError(fmt::format(
          "expected real numbers or one RGB volume, found NIfTI data type {}; save it as float32", code));
    }
    type_ = {known->second.kind, known->second.bytes, header_.big_endian()};
    if (code == rgb_code) {
      info_.channels = 3;
      info_.channels_last = true;
    } else if (const double slope = get(version_->scaling); std::isfinite(slope) && slope != 0) {
      rescale_ = {slope, get(version_->scaling, 1)};
      if (!std::isfinite(rescale_.intercept))
        NiftiHeader::damaged("the intercept of its scaling is not finite");
    }
    info_.range = rescale_(range_of(type_));
  }

  // The vector from one voxel to the next along the file's axis `i`, in NIfTI's RAS coordinates.
  Vector step(std::size_t i, bool by_sform) const {
    const Field& srow = version_->srow;
    if (by_sform) return {get(srow, i), get(srow, 4 + i), get(srow, 8 + i)};
    // A file with no transform keeps its stored orientation: this 180° rotation about z cancels RAS to LPS.
    Vector q{0, 0, 1};
    double length = std::abs(get(version_->pixdim, i + 1));
    if (get(version_->form_codes) > 0) {
      for (std::size_t k = 0; k < 3; ++k) q[k] = get(version_->quaternion, k);
      if (i == 2 && get(version_->pixdim) < 0) length = -length;
    }
    const double w = std::sqrt(std::max(0.0, 1 - q[0] * q[0] - q[1] * q[1] - q[2] * q[2]));
    const std::size_t j = (i + 1) % 3;
    const std::size_t k = (i + 2) % 3;
    Vector way{};
    way[i] = length * (1 - 2 * (q[j] * q[j] + q[k] * q[k]));
    way[j] = length * 2 * (q[i] * q[j] + w * q[k]);
    way[k] = length * 2 * (q[i] * q[k] - w * q[j]);
    return way;
  }

  VolumeInfo placed(bool by_sform) const {
    VolumeInfo info = info_;
    const int unit = static_cast<int>(get(version_->units)) & 7;
    const double millimetres = unit == 1 ? 1000 : unit == 3 ? 0.001 : 1;
    for (std::size_t i = 0; i < 3; ++i) {
      const Vector ras = step(i, by_sform);
      info.set_step(2 - i, {-ras[0], -ras[1], ras[2]}, millimetres);
    }
    if (!by_sform && get(version_->form_codes) <= 0) return info;
    const auto start = [&](std::size_t i) {
      return millimetres * (by_sform ? get(version_->srow, 4 * i + 3) : get(version_->quaternion, 3 + i));
    };
    info.place_at({-start(0), -start(1), start(2)});
    return info;
  }

  void read_geometry() {
    info_.kind = VolumeKind::scan;
    const bool has_sform = get(version_->form_codes, 1) > 0;
    if (has_sform) info_.qform = placed(/*by_sform=*/false).frame;
    info_ = placed(has_sform);
  }

  std::string_view bytes_;
  NiftiHeader header_;
  const NiftiHeader::Version* version_;
  VolumeInfo info_;
  NpyType type_;
  Rescale rescale_;
  std::size_t offset_ = 0;
};

}  // namespace

bool is_nifti(std::string_view bytes) {
  return NiftiHeader::starts(bytes);
}

VolumeInfo read_nifti_info(std::string_view bytes) {
  return NiftiReader(NiftiHeader(bytes), bytes, /*in_front=*/true).info();
}

Volume decode_nifti(std::string_view bytes) {
  return NiftiReader(NiftiHeader(bytes), bytes, /*in_front=*/true).decode();
}

std::optional<NiftiPair> NiftiPair::of(const fs::path& path) {
  const fs::path plain = lower(path.extension().string()) == ".gz" ? path.parent_path() / path.stem() : path;
  const std::string ending = plain.extension().string();
  if (lower(ending) != ".hdr" && lower(ending) != ".img") return std::nullopt;
  const auto part = [&](const char* small, const char* capitals) {
    const fs::path file = fs::path(plain).replace_extension(is_upper(ending[1]) ? capitals : small);
    const fs::path packed = file.string() + ".gz";
    if (fs::exists(file) || fs::exists(packed)) return fs::exists(file) ? file : packed;
    throw InputError(fmt::format("half of the pair is missing: {}; put it beside this one",
                                 no_such_file(file, file.filename().string())));
  };
  return NiftiPair{part(".hdr", ".HDR"), part(".img", ".IMG")};
}

VolumeInfo NiftiPair::info() const {
  const MappedFile file(voxels);
  VolumeInfo found =
      NiftiReader(NiftiHeader::of_pair(read_file(header)), file.bytes(), /*in_front=*/false).info();
  found.files = {header, voxels};
  return found;
}

Volume NiftiPair::decode() const {
  const MappedFile file(voxels);
  return NiftiReader(NiftiHeader::of_pair(read_file(header)), file.bytes(), /*in_front=*/false).decode();
}

std::string nifti_header_like(std::string_view bytes, NpyType& type, bool rgb) {
  NiftiHeader header(bytes);
  const NiftiHeader::Version& fields = header.fields();
  const auto* const known = std::ranges::find(NiftiHeader::types, type.name(),
                                              [](const auto& entry) { return entry.second.name(); });
  header.set(fields.datatype, 0, rgb ? rgb_code : known->first);
  header.set(fields.datatype, 1, rgb ? 24 : 8 * static_cast<double>(type.bytes));
  for (std::size_t axis = 4; axis <= 7; ++axis) {
    // Drop the image's channel axes, which its mask does not have.
    if (header.get(fields.dim, axis) > 1 && header.get(fields.dim, 0) > 3) header.set(fields.dim, 0, 3);
    header.set(fields.dim, axis, 1);
  }
  header.set(fields.scaling, 0, 1);
  header.set(fields.scaling, 1, 0);
  const std::string no_extensions(4, '\0');
  header.set(fields.vox_offset, 0, static_cast<double>(fields.header_bytes + no_extensions.size()));
  type.big_endian = header.big_endian();
  return header.bytes() + no_extensions;
}

std::string plain_nifti_header(const VolumeInfo& info) {
  constexpr int millimetres = 2;
  constexpr int scanner_coordinates = 1;
  NiftiHeader header(std::ranges::max(info.size) > INT16_MAX ? 2 : 1);
  const NiftiHeader::Version& fields = header.fields();
  header.set(fields.dim, 0, static_cast<double>(info.axes));
  header.set(fields.pixdim, 0, 1);
  header.set(fields.units, 0, millimetres);
  for (std::size_t i = 0; i < 3; ++i) {
    header.set(fields.dim, i + 1, static_cast<double>(info.size[2 - i]));
    header.set(fields.pixdim, i + 1, info.spacing[2 - i] > 0 ? info.spacing[2 - i] : 1);
  }
  if (!info.frame) return header.bytes();
  header.set(fields.form_codes, 1, scanner_coordinates);
  for (std::size_t row = 0; row < 3; ++row) {
    const double to_ras = row < 2 ? -1 : 1;
    for (std::size_t i = 0; i < 3; ++i)
      header.set(fields.srow, 4 * row + i, to_ras * info.frame->steps[2 - i][row]);
    header.set(fields.srow, 4 * row + 3, to_ras * info.frame->origin[row]);
  }
  return header.bytes();
}

}  // namespace cleanfold::datasets
