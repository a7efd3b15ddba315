#include "datasets/formats/tiff_reader.hpp"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "base/problems.hpp"
#include "datasets/formats/image.hpp"

namespace cleanfold::datasets {
namespace {

// The best compression ratio, which Zstandard and the fax codecs reach on a blank page.
constexpr std::size_t best_ratio = 1 << 15;
constexpr tmsize_t max_block_bytes = tmsize_t{1} << 30;

template <class T>
T field(TIFF* file, std::uint32_t tag, T otherwise = 0) {
  T value = otherwise;
  TIFFGetField(file, tag, &value);
  return value;
}

bool ends_with_alpha(TIFF* file) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  return TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count > 0 &&
         kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
}

int keep_first_error(TIFF*, void* failure, const char*, const char* format, va_list arguments) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (auto& kept = *static_cast<std::string*>(failure); kept.empty()) kept = text.data();
  return 1;
}

}  // namespace

TiffReader::TiffReader(std::string_view bytes, Palettes palettes)
    : bytes_(bytes), palettes_(palettes), file_(nullptr, TIFFClose) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), max_block_bytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_error, &failure_);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  const auto read = [](thandle_t handle, void* out, tmsize_t count) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    if (self.position_ > self.bytes_.size()) return tmsize_t{0};
    const std::size_t copied = self.bytes_.copy(static_cast<char*>(out), count, self.position_);
    self.position_ += copied;
    return static_cast<tmsize_t>(copied);
  };
  const auto seek = [](thandle_t handle, toff_t offset, int from) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    return self.position_ = offset + (from == SEEK_SET   ? 0
                                      : from == SEEK_CUR ? self.position_
                                                         : self.bytes_.size());
  };
  const auto size = [](thandle_t handle) -> toff_t {
    return static_cast<TiffReader*>(handle)->bytes_.size();
  };
  file_.reset(TIFFClientOpenExt(
      "the file", "r", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
      [](thandle_t) { return 0; }, size, nullptr, nullptr, options.get()));
  if (!file_) fail();
}

void TiffReader::fail() const {
  throw InputError("damaged TIFF: " + (failure_.empty() ? "it is truncated" : failure_));
}

TiffPage TiffReader::page() const {
  TIFF* file = file_.get();
  const std::size_t bits = field<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE, 1);
  const std::size_t samples = field<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL, 1);
  const auto colours = field<std::uint16_t>(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const auto format = field<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const bool grey = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_MINISWHITE ||
                    (colours == PHOTOMETRIC_PALETTE && palettes_ == Palettes::as_indices);
  TiffPage page{.height = field<std::uint32_t>(file, TIFFTAG_IMAGELENGTH),
                .width = field<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH),
                .channels = grey ? 1U : 3U,
                .type = {'u', 1, std::endian::native == std::endian::big},
                .orientation = field<std::uint16_t>(file, TIFFTAG_ORIENTATION, 1),
                .plain = (colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_RGB) && bits >= 8};
  const bool usual = page.plain
                         ? std::has_single_bit(bits) && bits <= 64 && samples >= page.channels &&
                               format <= SAMPLEFORMAT_IEEEFP && (format != SAMPLEFORMAT_IEEEFP || bits > 8)
                         : bits <= 8 && format == SAMPLEFORMAT_UINT;
  if (!usual) {
    throw InputError(
        fmt::format("expected a grey or colour TIFF page, found {} samples of {} bits with photometric "
                    "interpretation {}; save it as .npy",
                    samples, bits, colours));
  }
  if (page.plain) {
    page.type.kind = format == SAMPLEFORMAT_IEEEFP ? 'f' : format == SAMPLEFORMAT_INT ? 'i' : 'u';
    page.type.bytes = bits / 8;
    page.has_alpha = samples > page.channels && ends_with_alpha(file);
    page.channels = samples - (page.has_alpha ? 1 : 0);
  }
  if (page.height == 0 || page.width == 0) throw InputError("damaged TIFF: a page has no pixels");
  const bool raw = field<std::uint16_t>(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
  page.least_bytes =
      page.height * page.width * (page.plain ? page.channels : 1) * bits / 8 / (raw ? 1 : best_ratio);
  check_claimed_size({.height = page.height, .width = page.width}, page.least_bytes, bytes_.size());
  return page;
}

std::string TiffReader::palette() const {
  std::uint16_t* red = nullptr;
  std::uint16_t* green = nullptr;
  std::uint16_t* blue = nullptr;
  if (page().plain || field<std::uint16_t>(file_.get(), TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_PALETTE ||
      TIFFGetField(file_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    return "";
  }
  std::string triples;
  for (int i = 0; i < 1 << field<std::uint16_t>(file_.get(), TIFFTAG_BITSPERSAMPLE, 1); ++i) {
    for (const std::uint16_t part : {red[i], green[i], blue[i]}) triples += static_cast<char>(part >> 8);
  }
  return triples;
}

std::string TiffReader::description() const {
  return field<const char*>(file_.get(), TIFFTAG_IMAGEDESCRIPTION, "");
}

std::array<double, 2> TiffReader::pixel_size() const {
  const auto size = [&](std::uint32_t tag) {
    const double pixels_per_unit = field<float>(file_.get(), tag);
    return pixels_per_unit > 0 ? 1 / pixels_per_unit : 0;
  };
  return {size(TIFFTAG_YRESOLUTION), size(TIFFTAG_XRESOLUTION)};
}

std::string_view TiffReader::raw_bytes() const {
  TIFF* file = file_.get();
  const bool raw = page().plain && !page().has_alpha && TIFFIsTiled(file) == 0 &&
                   field<std::uint16_t>(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
                   field<std::uint16_t>(file, TIFFTAG_PLANARCONFIG) != PLANARCONFIG_SEPARATE;
  return raw ? bytes_.substr(std::min<std::size_t>(TIFFGetStrileOffset(file, 0), bytes_.size())) : "";
}

bool TiffReader::next_page() {
  while (TIFFLastDirectory(file_.get()) == 0) {
    if (TIFFReadDirectory(file_.get()) == 0) fail();
    const auto kind = field<std::uint32_t>(file_.get(), TIFFTAG_SUBFILETYPE);
    if ((kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) return true;
  }
  return false;
}

std::string TiffReader::decode() {
  const TiffPage found = page();
  if (palettes_ == Palettes::as_indices && !palette().empty()) {
    // libtiff unpacks indices only when it converts them to colours, so use a palette that maps i to grey i.
    std::array<std::uint16_t, 256> greys{};
    for (std::size_t i = 0; i < greys.size(); ++i) greys[i] = static_cast<std::uint16_t>(257 * i);
    TIFFSetField(file_.get(), TIFFTAG_COLORMAP, greys.data(), greys.data(), greys.data());
  }
  return found.plain ? decode_plain(found, 0) : decode_colours(found);
}

std::string TiffReader::decode_alpha() {
  TiffPage alpha = page();
  const std::size_t last_sample = std::exchange(alpha.channels, 1);
  return decode_plain(alpha, last_sample);
}

// Treats a strip as a tile as wide as the page. The result grows block by block, as the header may be false.
std::string TiffReader::decode_plain(const TiffPage& page, std::size_t first_sample) {
  TIFF* file = file_.get();
  const bool tiled = TIFFIsTiled(file) != 0;
  const bool planar = field<std::uint16_t>(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::size_t width = tiled ? field<std::uint32_t>(file, TIFFTAG_TILEWIDTH) : page.width;
  const std::size_t height =
      field<std::uint32_t>(file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, ~0U);
  const tmsize_t block_bytes = tiled ? TIFFTileSize(file) : TIFFStripSize(file);
  if (width == 0 || height == 0 || block_bytes <= 0 || block_bytes > max_block_bytes) fail();
  const auto block = std::make_unique_for_overwrite<char[]>(block_bytes);
  const std::size_t size = page.type.bytes;
  const std::size_t stride = size * (planar ? 1 : field<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL, 1));
  const std::size_t pixel = size * page.channels;

  std::string elements;
  for (std::size_t top = 0; top < page.height; top += height) {
    const std::size_t rows = std::min(height, page.height - top);
    for (std::size_t left = 0; left < page.width; left += width) {
      for (std::size_t plane = 0; plane < (planar ? page.channels : 1); ++plane) {
        const std::size_t sample = planar ? first_sample + plane : 0;
        const tmsize_t got =
            tiled ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, sample), block.get(), -1)
                  : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, sample), block.get(), -1);
        if (got < static_cast<tmsize_t>(rows * width * stride)) fail();
        elements.resize((top + rows) * page.width * pixel);
        for (std::size_t y = 0; y < rows; ++y) {
          for (std::size_t x = 0; x < std::min(width, page.width - left); ++x) {
            std::memcpy(&elements[((top + y) * page.width + left + x) * pixel + plane * size],
                        &block[(y * width + x) * stride + (planar ? 0 : first_sample * size)],
                        planar ? size : pixel);
          }
        }
      }
    }
  }
  return elements;
}

std::string TiffReader::decode_colours(const TiffPage& page) {
  const std::size_t pixels = page.height * page.width;
  const auto packed = std::make_unique_for_overwrite<std::uint32_t[]>(pixels);
  // Requesting the page's own orientation keeps libtiff from flipping it.
  if (TIFFReadRGBAImageOriented(file_.get(), page.width, page.height, packed.get(), page.orientation, 1) == 0)
    fail();
  std::string elements(pixels * page.channels, '\0');
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = static_cast<char>(packed[i / page.channels] >> 8 * (i % page.channels));
  }
  return elements;
}

}  // namespace cleanfold::datasets
