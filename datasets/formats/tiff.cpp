#include "datasets/formats/tiff.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "datasets/formats/exif.hpp"
#include "datasets/formats/tiff_axes.hpp"

namespace cleanfold::datasets {
namespace {

using namespace std::string_view_literals;

ImageInfo stored_image(const TiffPage& page) {
  const ValueRange range = range_of(page.type);
  return {page.channels, page.height, page.width, range.type(), range.high};
}

// The format of a file's pages, and the axes that the pages form.
struct Stack {
  TiffPage page;
  TiffAxes axes;
  bool in_one_directory = false;  // ImageJ lists only a large file's first page; the others follow raw

  VolumeInfo info() const {
    const ImageInfo plane = upright(ImageInfo{.height = page.height, .width = page.width}, page.orientation);
    VolumeInfo info{.axes = axes.slices == 1 ? 2U : 3U,
                    .channels = axes.channels * page.channels,
                    .channels_last = true,
                    .size = {axes.slices, plane.height, plane.width},
                    .spacing = axes.spacing,
                    .range = range_of(page.type),
                    .turned = plane.turned};
    if (page.orientation >= 5) std::swap(info.spacing[1], info.spacing[2]);
    return info;
  }
};

Stack survey(std::string_view bytes, Palettes palettes = Palettes::as_colours) {
  TiffReader reader(bytes, palettes);
  Stack stack{reader.page()};
  const TiffPage& first = stack.page;
  const std::string description = reader.description();
  const auto described = read_tiff_axes(description, reader.pixel_size(), first.channels);
  const std::size_t raw_bytes = description.starts_with("ImageJ=") ? reader.raw_bytes().size() : 0;
  std::size_t least_bytes = first.least_bytes;
  while (reader.next_page()) {
    const TiffPage page = reader.page();
    ++stack.axes.slices;
    if (page.height != first.height || page.width != first.width || page.channels != first.channels ||
        page.type.name() != first.type.name() || page.orientation != first.orientation) {
      throw InputError(fmt::format("page {} differs from the first in size or type; save the pages apart",
                                   stack.axes.slices));
    }
    least_bytes += page.least_bytes;
    check_claimed_voxels(stack.info(), 1, least_bytes <= bytes.size() ? max_voxels : 0);
  }
  const std::size_t pages = stack.axes.slices;
  // A program that extracts one page from a stack may keep the stack's description, which is then ignored.
  const bool is_extract = pages == 1 && raw_bytes / 2 < first.least_bytes;
  if (described && (described->pages() == pages || !is_extract)) stack.axes = *described;
  stack.in_one_directory = pages == 1 && stack.axes.pages() > 1;
  if (!stack.in_one_directory && stack.axes.pages() != pages) {
    throw InputError(fmt::format(
        "its description gives {} x {} pages for channels and slices, but it has {}; save it again",
        stack.axes.channels, stack.axes.slices, pages));
  }
  check_claimed_voxels(stack.info(), first.type.bytes, stack.in_one_directory ? raw_bytes : SIZE_MAX);
  return stack;
}

// With channels last.
std::vector<float> upright_values(const TiffPage& page, const NpyType& type, std::string_view elements) {
  std::vector<float> values(elements.size() / type.bytes);
  read_values(type, elements, {}, values.data());
  if (page.orientation == 1) return values;
  const Image stored{{page.channels, page.height, page.width, ElementType::float32},
                     {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)}};
  return as_volume(upright(stored, page.orientation)).values;
}

}  // namespace

bool is_tiff(std::string_view bytes) {
  const std::string_view magic = bytes.substr(0, 4);
  return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

bool is_tiff_image(std::string_view bytes) {
  const Stack stack = survey(bytes);
  const TiffPage& page = stack.page;
  return page.type.kind == 'u' && page.type.bytes <= 2 && (page.channels == 1 || page.channels == 3) &&
         stack.axes.pages() == 1;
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

std::optional<Image> decode_tiff_alpha(std::string_view bytes) {
  read_tiff_info(bytes);
  TiffReader reader(bytes);
  TiffPage page = reader.page();
  if (!page.has_alpha) return std::nullopt;
  page.channels = 1;
  return upright(Image{stored_image(page), reader.decode_alpha()}, page.orientation);
}

VolumeInfo read_tiff_stack_info(std::string_view bytes) {
  return survey(bytes).info();
}

Volume decode_tiff_stack(std::string_view bytes, Palettes palettes) {
  const auto [page, axes, in_one_directory] = survey(bytes, palettes);
  Volume volume{Stack{page, axes}.info()};
  TiffReader reader(bytes, palettes);
  const std::size_t pixels = page.height * page.width;
  const std::size_t page_bytes = pixels * page.channels * page.type.bytes;
  const NpyType as_stored{page.type.kind, page.type.bytes, bytes.starts_with("MM")};
  // Decode all planes before allocating the volume, so that a false header cannot cause a huge allocation.
  std::vector<std::vector<float>> planes;
  for (std::size_t index = 0; index < axes.pages(); ++index) {
    if (index > 0 && !in_one_directory) reader.next_page();
    planes.push_back(
        in_one_directory
            ? upright_values(page, as_stored, reader.raw_bytes().substr(index * page_bytes, page_bytes))
            : upright_values(page, page.type, reader.decode()));
  }
  volume.values.reserve(volume.info.values());
  for (std::size_t slice = 0; slice < axes.slices; ++slice) {
    volume.values.resize((slice + 1) * pixels * volume.info.channels);
    for (std::size_t channel = 0; channel < axes.channels; ++channel) {
      const std::vector<float> plane = std::move(
          planes[axes.channels_first ? slice * axes.channels + channel : channel * axes.slices + slice]);
      for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
        std::copy_n(&plane[pixel * page.channels], page.channels,
                    &volume.values[((slice * pixels + pixel) * axes.channels + channel) * page.channels]);
      }
    }
  }
  return volume;
}

}  // namespace cleanfold::datasets
