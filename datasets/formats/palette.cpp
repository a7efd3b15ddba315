#include "datasets/formats/palette.hpp"

#include "datasets/formats/bmp.hpp"
#include "datasets/formats/png.hpp"
#include "datasets/formats/tiff.hpp"

namespace cleanfold::datasets {

std::string read_palette(std::string_view bytes) {
  if (is_tiff(bytes)) return TiffReader(bytes).palette();
  if (is_bmp(bytes)) return read_bmp_palette(bytes);
  return bytes.starts_with("\x89PNG") ? read_png_palette(bytes) : "";
}

Volume decode_indices(std::string_view bytes) {
  if (is_bmp(bytes)) return as_volume(decode_bmp_indices(bytes));
  if (!is_tiff(bytes)) return as_volume(decode_png_indices(bytes));
  return is_tiff_image(bytes) ? as_volume(decode_tiff_page(bytes, Palettes::as_indices))
                              : decode_tiff_stack(bytes, Palettes::as_indices);
}

}  // namespace cleanfold::datasets
