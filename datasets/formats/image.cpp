#include "datasets/formats/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/problems.hpp"
#include "datasets/formats/bmp.hpp"
#include "datasets/formats/jpeg.hpp"
#include "datasets/formats/png.hpp"
#include "datasets/formats/tiff.hpp"

namespace cleanfold::datasets {
namespace {

struct Format {
  std::string_view magic;
  ImageInfo (*read_info)(std::string_view);
  Image (*decode)(std::string_view);
};

constexpr std::array formats{Format{"\x89PNG", read_png_info, decode_png},
                             Format{"\xff\xd8\xff", read_jpeg_info, decode_jpeg}};
constexpr Format tiff{"", read_tiff_info, decode_tiff};
constexpr Format bmp{"", read_bmp_info, decode_bmp};

std::string_view describe_foreign(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> known{{
      {"GIF8", "a GIF file"},
      {"BM", "a BMP file that is cut short or from OS/2"},
      {"RIFF", "a WebP or other RIFF file"},
      {"\x1f\x8b", "a gzip file that does not start with a NIfTI header"},
      {"version https://git-lfs", "a Git LFS pointer (run git lfs pull)"},
  }};
  for (const auto& [magic, name] : known) {
    if (bytes.starts_with(magic)) return name;
  }
  return bytes.empty() ? "an empty file" : "something else";
}

const Format& format_of(std::string_view bytes) {
  for (const Format& format : formats) {
    if (bytes.starts_with(format.magic)) return format;
  }
  if (is_tiff(bytes)) return tiff;
  if (is_bmp(bytes)) return bmp;
  throw InputError(
      fmt::format("expected PNG, JPEG, TIFF, BMP, NIfTI, DICOM, NRRD, MetaImage or .npy, found {}",
                  describe_foreign(bytes)));
}

}  // namespace

VolumeInfo as_volume(const ImageInfo& info) {
  return {.axes = 2,
          .channels = info.channels,
          .channels_last = true,
          .size = {1, info.height, info.width},
          .range = {0, info.full_scale, true},
          .turned = info.turned};
}

Volume as_volume(const Image& image) {
  Volume volume{as_volume(image.info)};
  volume.values.resize(volume.info.values());
  to_floats(image.info.type, image.elements.data(), volume.values.size(), 1, volume.values.data());
  return volume;
}

bool is_image(std::string_view bytes) {
  return is_tiff(bytes) || is_bmp(bytes) ||
         std::ranges::any_of(formats, [&](const Format& format) { return bytes.starts_with(format.magic); });
}

ImageInfo read_image_info(std::string_view bytes) {
  return format_of(bytes).read_info(bytes);
}

Image decode_image(std::string_view bytes) {
  return format_of(bytes).decode(bytes);
}

std::optional<Image> decode_alpha(std::string_view bytes) {
  if (is_tiff(bytes)) return decode_tiff_alpha(bytes);
  return bytes.starts_with("\x89PNG") ? decode_png_alpha(bytes) : std::nullopt;
}

void check_claimed_size(const ImageInfo& info, std::size_t least_bytes, std::size_t file_bytes) {
  if (info.height * info.width > max_pixels) {
    throw InputError(fmt::format("its header claims {} x {} pixels, and the limit is {} in all", info.height,
                                 info.width, max_pixels));
  }
  if (file_bytes < least_bytes) {
    throw InputError(fmt::format("its header claims {} x {} pixels, which its {} bytes cannot hold",
                                 info.height, info.width, file_bytes));
  }
}

}  // namespace cleanfold::datasets
