#include "datasets/masks/choose_encoding.hpp"

#include <algorithm>
#include <bit>

#include "datasets/formats/array.hpp"
#include "datasets/formats/nifti.hpp"
#include "datasets/masks/mask_cache.hpp"

namespace cleanfold::datasets {
namespace {

using Container = MaskEncoding::Container;

// The value to write for each class number. ignored_class gets the background's value unless it has its own.
std::vector<MaskValue> paints_to_write(const ClassTable& table) {
  std::vector<MaskValue> mask_values(ignored_class + 1, table.mask_values_of(0).front());
  for (std::size_t number = 0; number < table.names().size(); ++number)
    mask_values[number] = table.mask_values_of(number).front();
  if (!table.mask_values_of(ignored_class).empty())
    mask_values.back() = table.mask_values_of(ignored_class).front();
  return mask_values;
}

// An element of three bytes is an RGB colour, and one of four bytes a signed integer.
void set_elements(MaskEncoding& encoding, const std::vector<MaskValue>& mask_values, bool big_endian) {
  const std::size_t bytes = encoding.element_bytes;
  for (std::size_t number = 0; number < mask_values.size(); ++number) {
    const std::int32_t value = bytes == 3 ? mask_values[number].rgb() : mask_values[number].number();
    for (std::size_t i = 0; i < bytes; ++i)
      encoding.elements[number][i] =
          static_cast<char>(value >> 8 * (big_endian || bytes == 3 ? bytes - 1 - i : i));
  }
}

NpyType number_type(std::size_t bytes) {
  return {bytes == 4 ? 'i' : 'u', bytes == 3 ? 1 : bytes, std::endian::native == std::endian::big};
}

std::vector<std::int64_t> array_shape(const VolumeInfo& grid, std::string_view file, bool rgb) {
  if (file.starts_with("\x93NUMPY") && grid.channels == (rgb ? 3 : 1)) {
    const std::vector<std::size_t> own = read_npy(file).header.shape;
    return {own.begin(), own.end()};
  }
  std::vector<std::int64_t> shape(grid.size.end() - grid.axes, grid.size.end());
  if (rgb) shape.push_back(3);
  return shape;
}

}  // namespace

MaskEncoding choose_encoding(const Mask& mask, const ClassTable& table, bool palette_as_colours) {
  const VolumeInfo grid = mask.grid();
  const std::vector<MaskValue> mask_values = paints_to_write(table);
  const auto all_up_to = [&](std::int32_t most) {
    return std::ranges::all_of(mask_values, [&](MaskValue mask_value) {
      return mask_value.number() >= 0 && mask_value.number() <= most;
    });
  };
  const bool indexed = !mask.palette.empty() && !palette_as_colours;
  const bool deep_image = !mask.absent && mask.file.image && mask.file.image->type == ElementType::uint16;
  const bool rgb = table.has_colours() ||
                   (!mask.absent && grid.channels == 3 && !indexed && !deep_image && all_up_to(255));
  MaskEncoding encoding{.size = grid.size, .to_original = mask.alignment.to_other.inverse()};
  encoding.element_bytes = rgb ? 3 : all_up_to(255) && !deep_image ? 1 : all_up_to(65535) ? 2 : 4;
  NpyType type = number_type(encoding.element_bytes);

  const MappedFile file(mask.file.volume ? mask.file.volume->files.front() : mask.file.path);
  std::string preamble;
  if (grid.kind != VolumeKind::array) {
    encoding.container = Container::nifti;
    preamble = nifti_header_like(is_nifti(file.bytes()) ? file.bytes() : plain_nifti_header(grid), type, rgb);
  } else if (mask.file.image && encoding.element_bytes < 4) {
    encoding.container = Container::png;
    if (indexed && encoding.element_bytes == 1) {
      preamble = mask.palette;
      preamble.resize(encoding.preamble.size());
    }
  } else {
    preamble = npy_header(type, array_shape(grid, file.bytes(), rgb));
  }
  encoding.preamble_bytes = preamble.copy(encoding.preamble.data(), encoding.preamble.size());
  set_elements(encoding, mask_values, type.big_endian);
  return encoding;
}

}  // namespace cleanfold::datasets
