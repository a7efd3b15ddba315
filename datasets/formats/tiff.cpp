#include "datasets/formats/tiff.hpp"

#include <fmt/format.h>

#include "base/problems.hpp"
#include "datasets/formats/exif.hpp"

namespace cleanfold {
namespace {

using namespace std::string_view_literals;

ImageInfo stored_image(const TiffPage& page) {
  const ValueRange range = range_of(page.type);
  return {page.channels, page.height, page.width, range.type(), range.high};
}

// Leaves the reader on its last page. `each` is called on every one.
VolumeInfo walk_pages(TiffReader& reader, std::size_t file_bytes, const auto& each) {
  const TiffPage first = reader.page();
  VolumeInfo info{.channels = first.channels, .channels_last = true, .size = {0, first.height, first.width}};
  info.range = range_of(first.type);
  std::size_t least_bytes = 0;
  do {
    const TiffPage page = reader.page();
    ++info.size[0];
    if (page.height != first.height || page.width != first.width || page.channels != first.channels ||
        page.type.name() != first.type.name()) {
      throw InputError(
          fmt::format("page {} differs from the first in size or type; save the pages apart", info.size[0]));
    }
    least_bytes += page.least_bytes;
    check_claimed_voxels(info, 1, least_bytes <= file_bytes ? max_voxels : 0);
    each();
  } while (reader.next_page());
  if (info.size[0] == 1) info.axes = 2;
  return info;
}

}  // namespace

bool is_tiff(std::string_view bytes) {
  const std::string_view magic = bytes.substr(0, 4);
  return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

bool is_tiff_image(std::string_view bytes) {
  TiffReader reader(bytes);
  const NpyType type = reader.page().type;
  return type.kind == 'u' && type.bytes <= 2 && !reader.next_page();
}

ImageInfo read_tiff_info(std::string_view bytes) {
  if (!is_tiff_image(bytes)) throw InputError("expected one page of 8 or 16 unsigned bits");
  const TiffPage page = TiffReader(bytes).page();
  check_claimed_size(stored_image(page), page.least_bytes, bytes.size());
  return upright(stored_image(page), page.orientation);
}

Image decode_tiff(std::string_view bytes) {
  return decode_tiff_page(bytes, Palettes::as_colours);
}

Image decode_tiff_page(std::string_view bytes, Palettes palettes) {
  read_tiff_info(bytes);
  TiffReader reader(bytes, palettes);
  const TiffPage page = reader.page();
  return upright(Image{stored_image(page), reader.decode()}, page.orientation);
}

VolumeInfo read_tiff_stack_info(std::string_view bytes) {
  TiffReader reader(bytes);
  return walk_pages(reader, bytes.size(), [] {});
}

Volume decode_tiff_stack(std::string_view bytes, Palettes palettes) {
  TiffReader reader(bytes, palettes);
  Volume volume;
  volume.info = walk_pages(reader, bytes.size(), [&] {
    const NpyType type = reader.page().type;
    const std::string elements = reader.decode();
    const std::size_t before = volume.values.size();
    volume.values.resize(before + elements.size() / type.bytes);
    read_values(type, elements, {}, &volume.values[before]);
  });
  return volume;
}

}  // namespace cleanfold
