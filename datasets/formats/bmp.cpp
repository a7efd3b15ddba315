#include "datasets/formats/bmp.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/problems.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t file_header_bytes = 14;
constexpr std::size_t least_header_bytes = file_header_bytes + 40;
constexpr std::size_t by_bit_fields = 3;

std::int64_t signed_at(std::string_view bytes, std::size_t at) {
  return static_cast<std::int64_t>(NpyType{'i', 4}.number(&bytes[at]));
}

std::size_t unsigned_at(std::string_view bytes, std::size_t at, std::size_t size = 4) {
  return static_cast<std::size_t>(NpyType{'u', size}.number(&bytes[at]));
}

class Bmp {
 public:
  explicit Bmp(std::string_view bytes) : bytes_(bytes), bits_(unsigned_at(bytes, 28, 2)) {
    const std::size_t compression = unsigned_at(bytes, 30);
    const bool has_fields = compression == by_bit_fields && bits_ == 32;
    if ((compression != 0 && !has_fields) ||
        std::ranges::count(std::array<std::size_t, 5>{1, 4, 8, 24, 32}, bits_) == 0)
      throw InputError("expected an uncompressed BMP file of 1, 4, 8, 24 or 32 bits; save it as PNG");
    if (signed_at(bytes, 18) <= 0 || signed_at(bytes, 22) == 0)
      throw InputError("damaged BMP file: it has no pixels");
    info_ = {.channels = 3,
             .height = static_cast<std::size_t>(std::abs(signed_at(bytes, 22))),
             .width = unsigned_at(bytes, 18)};
    stride_ = (info_.width * bits_ + 31) / 32 * 4;
    check_claimed_size(info_, unsigned_at(bytes, 10) + info_.height * stride_, bytes.size());
    if (has_fields) read_bit_fields();
    if (bits_ <= 8) read_palette();
  }

  const ImageInfo& info() const { return info_; }
  const std::string& palette() const { return palette_; }

  Image decode(bool indices) const {
    Image image{info_};
    if (indices) image.info.channels = 1;
    image.elements.reserve(image.info.bytes());
    const bool upwards = signed_at(bytes_, 22) > 0;
    for (std::size_t y = 0; y < info_.height; ++y) {
      const char* row = &bytes_[unsigned_at(bytes_, 10) + (upwards ? info_.height - 1 - y : y) * stride_];
      for (std::size_t bit = 0; bit < info_.width * bits_; bit += bits_) {
        if (bits_ > 8) {
          for (const std::size_t offset : offsets_) image.elements += row[bit / 8 + offset];
          continue;
        }
        const std::size_t index =
            static_cast<unsigned char>(row[bit / 8]) >> (8 - bits_ - bit % 8) & ((1 << bits_) - 1);
        if (3 * index >= palette_.size()) throw InputError("damaged BMP file: a pixel is beyond its palette");
        indices ? image.elements.push_back(static_cast<char>(index))
                : void(image.elements.append(palette_, 3 * index, info_.channels));
      }
    }
    return image;
  }

 private:
  void read_bit_fields() {
    for (std::size_t colour = 0; colour < 3; ++colour) {
      const std::size_t at = least_header_bytes + 4 * colour;
      const std::size_t mask = at + 4 <= bytes_.size() ? unsigned_at(bytes_, at) : 0;
      offsets_[colour] = std::countr_zero(mask) / 8;
      if (mask == 0 || mask != std::size_t{0xff} << 8 * offsets_[colour])
        throw InputError("expected a BMP file with 8 bits for each colour; save it as PNG");
    }
  }

  void read_palette() {
    const std::size_t start = file_header_bytes + unsigned_at(bytes_, file_header_bytes);
    const std::size_t used = unsigned_at(bytes_, 46);
    const std::size_t count = used == 0 ? std::size_t{1} << bits_ : std::min<std::size_t>(used, 256);
    if (start + 4 * count > bytes_.size()) throw InputError("damaged BMP file: its palette is cut short");
    info_.channels = 1;
    for (std::size_t at = start; at < start + 4 * count; at += 4) {
      for (const std::size_t offset : offsets_) palette_ += bytes_[at + offset];
      if (bytes_[at] != bytes_[at + 1] || bytes_[at] != bytes_[at + 2]) info_.channels = 3;
    }
  }

  std::string_view bytes_;
  std::size_t bits_;
  std::size_t stride_ = 0;
  std::array<std::size_t, 3> offsets_{2, 1, 0};  // of red, green and blue
  std::string palette_;
  ImageInfo info_;
};

}  // namespace

// Also checks the header's size, as the signature "BM" alone would match a text that starts with "BMI".
bool is_bmp(std::string_view bytes) {
  return bytes.starts_with("BM") && bytes.size() >= least_header_bytes &&
         std::ranges::count(std::array<std::size_t, 5>{40, 52, 56, 108, 124},
                            unsigned_at(bytes, file_header_bytes)) > 0;
}

ImageInfo read_bmp_info(std::string_view bytes) {
  return Bmp(bytes).info();
}

Image decode_bmp(std::string_view bytes) {
  return Bmp(bytes).decode(/*indices=*/false);
}

std::string read_bmp_palette(std::string_view bytes) {
  const Bmp file(bytes);
  return file.info().channels == 3 ? file.palette() : "";
}

Image decode_bmp_indices(std::string_view bytes) {
  return Bmp(bytes).decode(/*indices=*/true);
}

}  // namespace cleanfold::datasets
