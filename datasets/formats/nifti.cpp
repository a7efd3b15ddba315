#include "datasets/formats/nifti.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/problems.hpp"
#include "datasets/formats/inflate.hpp"

namespace cleanfold {
namespace {

using namespace std::string_view_literals;

struct Field {
  std::size_t offset;
  char kind;
  std::size_t bytes;
};

// The two versions have the same fields, in other places and widths.
struct Version {
  std::size_t header_bytes, magic_offset;
  std::string_view magic;
  Field datatype, dim, pixdim, vox_offset, scaling, units, form_codes, quaternion, srow;
};

// clang-format off
constexpr std::array versions{
  Version{348, 344, "n+1\0"sv, {70, 'i', 2}, {40, 'i', 2}, {76, 'f', 4}, {108, 'f', 4}, {112, 'f', 4},
          {123, 'u', 1}, {252, 'i', 2}, {256, 'f', 4}, {280, 'f', 4}},
  Version{540, 4, "n+2\0"sv, {12, 'i', 2}, {16, 'i', 8}, {104, 'f', 8}, {168, 'i', 8}, {176, 'f', 8},
          {500, 'i', 4}, {344, 'i', 4}, {352, 'f', 8}, {400, 'f', 8}}};
// clang-format on

constexpr int rgb_code = 128;
constexpr double max_extension_bytes = 1 << 28;

bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

std::string header_of(std::string_view bytes) {
  const std::size_t most = versions[1].header_bytes;
  return is_gzip(bytes) ? inflate_start(bytes, most) : std::string(bytes.substr(0, most));
}

const Version* version_of(std::string_view header) {
  for (const Version& version : versions) {
    if (header.size() >= version.header_bytes && header.substr(version.magic_offset, 4) == version.magic)
      return &version;
  }
  return nullptr;
}

[[noreturn]] void damaged(std::string_view what) {
  throw InputError(fmt::format("damaged NIfTI header: {}", what));
}

class NiftiReader {
 public:
  explicit NiftiReader(std::string_view bytes)
      : bytes_(bytes), header_(header_of(bytes)), version_(version_of(header_)) {
    if (version_ == nullptr) damaged("it is cut short or has no signature");
    const auto has_own_size = [&] { return get({0, 'i', 4}) == static_cast<double>(version_->header_bytes); };
    big_endian_ = !has_own_size();
    if (!has_own_size()) damaged("its size is wrong");
    read_shape();
    read_type();
    read_geometry();
    const double offset = get(version_->vox_offset);
    if (!(offset >= 0 && offset <= max_extension_bytes)) damaged(fmt::format("voxels at byte {}", offset));
    offset_ = std::max(static_cast<std::size_t>(offset), version_->header_bytes + 4);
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
  double get(const Field& field, std::size_t index = 0) const {
    return NpyType{field.kind, field.bytes, big_endian_}.number(&header_[field.offset + index * field.bytes]);
  }

  void read_shape() {
    const double rank = get(version_->dim);
    if (rank < 2 || rank > 7) damaged(fmt::format("expected 2 to 7 axes, found {}", rank));
    for (std::size_t axis = 1; axis <= static_cast<std::size_t>(rank); ++axis) {
      const double length = get(version_->dim, axis);
      if (length < 1 || length > max_voxels) damaged(fmt::format("an axis of length {}", length));
      std::size_t& product = axis <= 3 ? info_.size[3 - axis] : info_.channels;
      product = std::min(product * static_cast<std::size_t>(length), max_voxels + 1);
    }
    if (info_.size[0] == 1) info_.axes = 2;
  }

  void read_type() {
    constexpr std::array<std::pair<int, NpyType>, 11> types{{{2, {'u', 1}},
                                                             {4, {'i', 2}},
                                                             {8, {'i', 4}},
                                                             {16, {'f', 4}},
                                                             {64, {'f', 8}},
                                                             {rgb_code, {'u', 1}},
                                                             {256, {'i', 1}},
                                                             {512, {'u', 2}},
                                                             {768, {'u', 4}},
                                                             {1024, {'i', 8}},
                                                             {1280, {'u', 8}}}};
    const auto code = static_cast<int>(get(version_->datatype));
    const auto* const known = std::ranges::find(types, code, &std::pair<int, NpyType>::first);
    if (known == types.end() || (code == rgb_code && info_.channels > 1)) {
      throw InputError(fmt::format(
          "expected real numbers or one RGB volume, found NIfTI data type {}; save it as float32", code));
    }
    type_ = {known->second.kind, known->second.bytes, big_endian_};
    if (code == rgb_code) {
      info_.channels = 3;
      info_.channels_last = true;
    } else if (const double slope = get(version_->scaling); std::isfinite(slope) && slope != 0) {
      rescale_ = {slope, get(version_->scaling, 1)};
      if (!std::isfinite(rescale_.intercept)) damaged("the intercept of its scaling is not finite");
    }
    info_.range = rescale_(range_of(type_));
  }

  // The way from one voxel to the next along the file's axis `i`, in NIfTI's RAS frame.
  Vector step(std::size_t i) const {
    const Field& srow = version_->srow;
    if (get(version_->form_codes, 1) > 0) return {get(srow, i), get(srow, 4 + i), get(srow, 8 + i)};
    // A file with no transform is left as it is stored, and half a turn about z cancels the change of frame.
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

  void read_geometry() {
    const int unit = static_cast<int>(get(version_->units)) & 7;
    const double millimetres = unit == 1 ? 1000 : unit == 3 ? 0.001 : 1;
    for (std::size_t i = 0; i < 3; ++i) {
      const Vector ras = step(i);
      info_.set_step(2 - i, {-ras[0], -ras[1], ras[2]}, millimetres);
    }
    info_.kind = VolumeKind::scan;
    const bool has_sform = get(version_->form_codes, 1) > 0;
    if (!has_sform && get(version_->form_codes) <= 0) return;
    const auto start = [&](std::size_t i) {
      return millimetres * (has_sform ? get(version_->srow, 4 * i + 3) : get(version_->quaternion, 3 + i));
    };
    info_.place_at({-start(0), -start(1), start(2)});
  }

  std::string_view bytes_;
  std::string header_;
  const Version* version_;
  bool big_endian_ = false;
  VolumeInfo info_;
  NpyType type_;
  Rescale rescale_;
  std::size_t offset_ = 0;
};

}  // namespace

bool is_nifti(std::string_view bytes) {
  return version_of(header_of(bytes)) != nullptr;
}

VolumeInfo read_nifti_info(std::string_view bytes) {
  return NiftiReader(bytes).info();
}

Volume decode_nifti(std::string_view bytes) {
  return NiftiReader(bytes).decode();
}

}  // namespace cleanfold
