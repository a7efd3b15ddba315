#include "datasets/formats/png.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <span>

#include "base/problems.hpp"
#include "datasets/formats/exif.hpp"

namespace cleanfold::datasets {
namespace {

// Finds the eXIf chunk without libpng, which would have to decode all pixels if the chunk comes after them.
int orientation_of(std::string_view bytes) {
  constexpr std::size_t signature = 8;
  constexpr std::size_t frame = 12;  // a chunk's length, name and checksum
  for (std::size_t at = signature; at + frame <= bytes.size();) {
    const std::size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(&bytes[at]));
    if (bytes.substr(at + 4, 4) == "eXIf") return exif_orientation(bytes.substr(at + 8, length));
    at += frame + length;
  }
  return 1;
}

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : rest_(bytes),
        file_bytes_(bytes.size()),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, const char*) {})),
        header_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, this, on_read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &header_, nullptr); }

  ImageInfo read_info() {
    if (header_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      // Skips text and colour profiles, which are not used and may inflate to any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, header_);
    });
    const bool deep = png_get_bit_depth(png_, header_) == 16;
    const ImageInfo info{.channels = has_colour() ? 3U : 1U,
                         .height = png_get_image_height(png_, header_),
                         .width = png_get_image_width(png_, header_),
                         .type = deep ? ElementType::uint16 : ElementType::uint8,
                         .full_scale = deep ? 65535.0 : 255.0};
    constexpr std::size_t best_deflate_ratio = 1032;
    check_claimed_size(info, info.height * png_get_rowbytes(png_, header_) / best_deflate_ratio, file_bytes_);
    return info;
  }

  std::string palette() const {
    if (png_get_color_type(png_, header_) != PNG_COLOR_TYPE_PALETTE) return "";
    png_colorp colours = nullptr;
    int count = 0;
    png_get_PLTE(png_, header_, &colours, &count);
    return {reinterpret_cast<const char*>(colours), count * sizeof(png_color)};
  }

  bool has_alpha() const {
    return (png_get_color_type(png_, header_) & PNG_COLOR_MASK_ALPHA) != 0 ||
           png_get_valid(png_, header_, PNG_INFO_tRNS) != 0;
  }

  enum class Content { colours, indices, alpha };

  Image decode(Content content) {
    const bool as_indices = content == Content::indices;
    Image image{.info = read_info()};
    if (content != Content::colours) image.info.channels = 1;
    int passes = 0;
    guarded([&] {
      as_indices ? png_set_packing(png_) : png_set_expand(png_);
      if (content != Content::alpha) png_set_strip_alpha(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, header_);
    });
    const std::size_t row_bytes = png_get_rowbytes(png_, header_);
    image.elements.resize(image.info.height * row_bytes);
    guarded([&] {
      for (std::size_t i = 0; i < passes * image.info.height; ++i) {
        png_read_row(png_, reinterpret_cast<png_bytep>(&image.elements[i % image.info.height * row_bytes]),
                     nullptr);
      }
    });
    // Keep only the last channel: it is the alpha, or the grey of a grey palette that libpng expanded to RGB.
    if (const std::size_t channels = png_get_channels(png_, header_); channels > image.info.channels) {
      const std::size_t size = element_bytes(image.info.type);
      for (std::size_t i = 0; i < image.info.bytes(); ++i)
        image.elements[i] = image.elements[(i / size * channels + channels - 1) * size + i % size];
      image.elements.resize(image.info.bytes());
    }
    return image;
  }

 private:
  // libpng reports errors by longjmp, so `calls` must not create an object that has a destructor.
  void guarded(const auto& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw InputError(std::string("damaged PNG: ") + failure_.data());
    calls();
  }

  bool has_colour() const {
    const int kind = png_get_color_type(png_, header_);
    if (kind != PNG_COLOR_TYPE_PALETTE) return (kind & PNG_COLOR_MASK_COLOR) != 0;
    png_colorp palette = nullptr;
    int count = 0;
    png_get_PLTE(png_, header_, &palette, &count);
    return std::ranges::any_of(std::span(palette, count),
                               [](png_color c) { return c.red != c.green || c.red != c.blue; });
  }

  static void on_error(png_structp png, const char* message) {
    auto& failure = static_cast<PngReader*>(png_get_error_ptr(png))->failure_;
    std::snprintf(failure.data(), failure.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep out, std::size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "the file is truncated");
    std::memcpy(out, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::array<char, 200> failure_{};
  std::string_view rest_;
  std::size_t file_bytes_;
  png_structp png_;
  png_infop header_;
};

}  // namespace

ImageInfo read_png_info(std::string_view bytes) {
  return upright(PngReader(bytes).read_info(), orientation_of(bytes));
}

Image decode_png(std::string_view bytes) {
  return upright(PngReader(bytes).decode(PngReader::Content::colours), orientation_of(bytes));
}

std::string read_png_palette(std::string_view bytes) {
  PngReader reader(bytes);
  reader.read_info();
  return reader.palette();
}

Image decode_png_indices(std::string_view bytes) {
  return upright(PngReader(bytes).decode(PngReader::Content::indices), orientation_of(bytes));
}

std::optional<Image> decode_png_alpha(std::string_view bytes) {
  PngReader header(bytes);
  header.read_info();
  if (!header.has_alpha()) return std::nullopt;
  return upright(PngReader(bytes).decode(PngReader::Content::alpha), orientation_of(bytes));
}

}  // namespace cleanfold::datasets
