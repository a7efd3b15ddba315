#include "datasets/formats/jpeg.hpp"

// clang-format off: jpeglib.h needs FILE, and jerror.h needs jpeglib.h
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <csetjmp>

#include "base/problems.hpp"
#include "datasets/formats/exif.hpp"

namespace cleanfold::datasets {
namespace {

// JPEG stores CMYK inverted, so each value is the fraction of light that the ink lets through.
void cmyk_to_rgb(std::string& elements) {
  const std::size_t pixels = elements.size() / 4;
  for (std::size_t i = 0; i < pixels; ++i) {
    const int light = static_cast<unsigned char>(elements[4 * i + 3]);
    for (std::size_t c = 0; c < 3; ++c) {
      elements[3 * i + c] =
          static_cast<char>((static_cast<unsigned char>(elements[4 * i + c]) * light + 127) / 255);
    }
  }
  elements.resize(3 * pixels);
}

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  ImageInfo read_info() {
    const ImageInfo stored = read_header();
    return upright(stored, orientation());
  }

  Image decode() {
    Image image{.info = read_header()};
    const int turn = orientation();
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    const std::size_t row_bytes = image.info.width * jpeg_.output_components;
    image.elements.resize(image.info.height * row_bytes);
    guarded([&] {
      while (jpeg_.output_scanline < jpeg_.output_height) {
        auto* row = reinterpret_cast<JSAMPROW>(&image.elements[jpeg_.output_scanline * row_bytes]);
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
    });
    if (jpeg_.output_components == 4) cmyk_to_rgb(image.elements);
    return upright(std::move(image), turn);
  }

 private:
  // libjpeg reports errors by longjmp, so `calls` must not create an object that has a destructor.
  void guarded(const auto& calls) {
    if (setjmp(escape_) != 0) {
      if (errors_.msg_code == JWRN_JPEG_EOF) throw InputError("damaged JPEG: the file is truncated");
      std::array<char, JMSG_LENGTH_MAX> message{};
      errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
      throw InputError(std::string("damaged JPEG: ") + message.data());
    }
    calls();
  }

  ImageInfo read_header() {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (jpeg_.data_precision != 8 || jpeg_.out_color_space == JCS_UNKNOWN) {
      throw InputError("expected a JPEG of 8 bits in grey, RGB or CMYK; convert this one to PNG");
    }
    const ImageInfo info{.channels = jpeg_.num_components == 1 ? 1U : 3U,
                         .height = jpeg_.image_height,
                         .width = jpeg_.image_width};
    constexpr std::size_t most_pixels_in_a_byte = 1024;  // twice what one bit for each 8 x 8 block gives
    check_claimed_size(info, info.height * info.width / most_pixels_in_a_byte, bytes_.size());
    return info;
  }

  int orientation() const {
    constexpr std::string_view prefix("Exif\0\0", 6);
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(prefix)) return exif_orientation(data.substr(prefix.size()));
    }
    return 1;
  }

  static void on_error(j_common_ptr jpeg) {
    std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->escape_, 1);
  }

  // Turns these warnings into errors, because libjpeg would continue and invent the missing pixels.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_MUST_RESYNC)) {
      on_error(jpeg);
    }
  }

  std::string_view bytes_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
};

}  // namespace

ImageInfo read_jpeg_info(std::string_view bytes) {
  return JpegReader(bytes).read_info();
}

Image decode_jpeg(std::string_view bytes) {
  return JpegReader(bytes).decode();
}

}  // namespace cleanfold::datasets
