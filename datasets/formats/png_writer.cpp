#include "datasets/formats/png_writer.hpp"

#include <png.h>

#include <memory>
#include <stdexcept>

namespace cleanfold::datasets {

std::string encode_png(std::size_t height, std::size_t width, std::string_view pixels,
                       std::string_view palette) {
  const std::size_t bytes_each = pixels.size() / (height * width);
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = bytes_each == 3    ? PNG_FORMAT_RGB
                            : bytes_each == 2  ? PNG_FORMAT_LINEAR_Y
                            : !palette.empty() ? PNG_FORMAT_RGB_COLORMAP
                                               : PNG_FORMAT_GRAY,
                  .colormap_entries = static_cast<png_uint_32>(palette.size() / 3)};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, std::to_address(pixels.begin()), 0,
                                std::to_address(palette.begin())) == 0) {
    throw std::runtime_error(std::string("cannot write a PNG file: ") + image.message);
  }
  file.resize(size);
  return file;
}

}  // namespace cleanfold::datasets
