#pragma once

#include <string>
#include <string_view>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

inline constexpr std::size_t max_pixels = std::size_t{1} << 28;

struct ImageInfo {
  std::size_t channels = 0;
  std::size_t height = 0;
  std::size_t width = 0;
  ElementType type = ElementType::uint8;
  double full_scale = 255;
  bool planar = false;  // channels first, instead of last
  bool turned = false;  // rotated or mirrored by its orientation tag

  std::size_t bytes() const { return channels * height * width * element_bytes(type); }
};

struct Image {
  ImageInfo info;
  std::string elements;  // in the machine's byte order
};

/// The image as a volume of one slice. The image must come from a file's decoder.
VolumeInfo as_volume(const ImageInfo& info);
Volume as_volume(const Image& image);

// These take a file's content and detect its format from the first bytes. They throw InputError with the
// reason alone, since only the caller knows where the user named the file.

bool is_image(std::string_view bytes);
/// What decode_image() will give, from the header alone.
ImageInfo read_image_info(std::string_view bytes);
/// Grey or RGB, upright, without alpha, with the values that Pillow gives; 16-bit colour keeps all its bits.
Image decode_image(std::string_view bytes);
/// The opacity of each pixel of an image, as a grey image. Nothing if the file has none.
std::optional<Image> decode_alpha(std::string_view bytes);

/// Decoders call this before they allocate. Throws InputError for more than max_pixels, and for a file
/// shorter than `least_bytes`, the size of that many pixels at the format's best compression.
void check_claimed_size(const ImageInfo& info, std::size_t least_bytes, std::size_t file_bytes);

}  // namespace cleanfold::datasets
