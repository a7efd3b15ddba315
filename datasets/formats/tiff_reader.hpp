#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "datasets/formats/npy.hpp"

struct tiff;

namespace cleanfold::datasets {

enum class Palettes { as_colours, as_indices };

struct TiffPage {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 0;  // 1 or 3, and any further samples that are no alpha
  NpyType type;
  int orientation = 1;          // as in EXIF
  std::size_t least_bytes = 0;  // the page's size at the best possible compression
  bool plain = false;           // stores the values directly, not as palette indices, inks or single bits
  bool has_alpha = false;       // the last sample is alpha; only for a plain page
};

/// Iterates over the pages of a TIFF file in memory. Every fault is an InputError with the reason alone.
class TiffReader {
 public:
  explicit TiffReader(std::string_view bytes, Palettes palettes = Palettes::as_colours);
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  TiffPage page() const;
  /// The page's colours as RGB triples, if it holds indices.
  std::string palette() const;
  std::string description() const;
  /// Along y and x, in a unit that the description may give. 0 where the page does not say.
  std::array<double, 2> pixel_size() const;
  /// The bytes from the page's first pixel to the end of the file, in the file's byte order. Empty unless the
  /// page is plain, uncompressed, untiled, channels-last and without alpha.
  std::string_view raw_bytes() const;
  /// Skips thumbnails and masks. False after the last page.
  bool next_page();
  /// The page as it is stored, with channels last, without alpha, and in the machine's byte order.
  std::string decode();
  /// Like decode(), for the alpha channel. The page must have one.
  std::string decode_alpha();

 private:
  [[noreturn]] void fail() const;
  std::string decode_plain(const TiffPage& page, std::size_t first_sample);
  std::string decode_colours(const TiffPage& page);

  std::string_view bytes_;
  Palettes palettes_;
  std::uint64_t position_ = 0;
  std::string failure_;
  std::unique_ptr<tiff, void (*)(tiff*)> file_;
};

}  // namespace cleanfold::datasets
