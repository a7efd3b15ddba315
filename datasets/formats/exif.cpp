#include "datasets/formats/exif.hpp"

#include <cstring>
#include <utility>

namespace cleanfold::datasets {

int exif_orientation(std::string_view block) {
  const bool little_endian = block.starts_with("II");
  const auto number = [&](std::size_t offset, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes && offset + bytes <= block.size(); ++i) {
      value = value << 8 | static_cast<unsigned char>(block[offset + (little_endian ? bytes - 1 - i : i)]);
    }
    return value;
  };
  constexpr std::size_t orientation_tag = 0x112;
  constexpr std::size_t long_type = 4;
  if (number(2, 2) != 42) return 1;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) != orientation_tag) continue;
    const std::size_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

ImageInfo upright(ImageInfo stored, int orientation) {
  if (orientation >= 5) std::swap(stored.height, stored.width);
  stored.turned = orientation > 1;
  return stored;
}

Image upright(Image stored, int orientation) {
  if (orientation == 1) return stored;
  const ImageInfo& from = stored.info;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::size_t pixel = from.channels * element_bytes(from.type);
  Image image{upright(from, orientation), std::string(stored.elements.size(), '\0')};
  for (std::size_t y = 0; y < image.info.height; ++y) {
    for (std::size_t x = 0; x < image.info.width; ++x) {
      std::size_t row = transposed ? x : y;
      std::size_t column = transposed ? y : x;
      if (from_bottom) row = from.height - 1 - row;
      if (from_right) column = from.width - 1 - column;
      std::memcpy(&image.elements[(y * image.info.width + x) * pixel],
                  &stored.elements[(row * from.width + column) * pixel], pixel);
    }
  }
  return image;
}

}  // namespace cleanfold::datasets
