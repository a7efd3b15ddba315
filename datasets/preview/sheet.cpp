#include "datasets/preview/sheet.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "datasets/formats/png_writer.hpp"
#include "datasets/geometry/regrid.hpp"
#include "datasets/preprocess/image.hpp"

namespace cleanfold::datasets {
namespace {

using Colour = std::array<std::uint8_t, 3>;

constexpr std::size_t most_tiles = 48;
constexpr std::size_t columns = 8;
constexpr std::size_t side = 192;
constexpr std::size_t gap = 4;
constexpr std::size_t caption = 16;
constexpr Colour paper{32, 32, 32};
constexpr Colour ink{220, 220, 220};
// The Okabe-Ito palette, whose colours people with colour blindness can tell apart.
constexpr std::array<Colour, 7> class_colours{{{230, 159, 0},
                                               {86, 180, 233},
                                               {0, 158, 115},
                                               {240, 228, 66},
                                               {204, 121, 167},
                                               {213, 94, 0},
                                               {0, 114, 178}}};

struct Tile {
  std::size_t height = 0;
  std::size_t width = 0;
  std::vector<Colour> pixels;
};

std::size_t slice_to_show(std::span<const std::uint8_t> mask, std::size_t depth) {
  const std::size_t plane = mask.size() / depth;
  const auto foreground = [&](std::size_t z) {
    return std::ranges::count_if(mask.subspan(z * plane, plane),
                                 [](std::uint8_t number) { return number != 0 && number != ignored_class; });
  };
  std::size_t best = depth / 2;
  auto most = foreground(best);
  for (std::size_t z = 0; z < depth; ++z) {
    if (const auto count = foreground(z); count > most) std::tie(best, most) = std::pair(z, count);
  }
  return best;
}

// The values shown as black and white: 0 and 255 for 8-bit images, else the 0.2 and 99.8 percentiles.
std::pair<float, float> grey_range(std::vector<float> values, const SampleLayout& layout) {
  if (layout.full_scale == 255 && layout.shape.size() == 3) return {0, 255};
  std::ranges::sort(values);
  const std::size_t extreme = values.size() / 500;
  const bool flat = values[extreme] == values[values.size() - 1 - extreme];
  return {values[flat ? 0 : extreme], values[values.size() - 1 - (flat ? 0 : extreme)]};
}

// A slice at the size of its tile.
struct Slice {
  Extent size{1, 1, 1};  // of the sample
  std::size_t z = 0;
  std::vector<std::int64_t> shape;
  std::vector<float> values;
  std::pair<float, float> range;
};

Slice take_slice(const SampleCache& samples, const std::optional<MaskCache>& masks, std::size_t row) {
  const SampleLayout& layout = samples.layout();
  const std::vector<std::int64_t> shape = samples.shape_of(row);
  Extent size{1, 1, 1};
  std::copy_backward(shape.begin() + 1, shape.end(), size.end());
  const std::size_t z = masks ? slice_to_show(masks->prepared(row), size[0]) : size[0] / 2;
  const double zoom = static_cast<double>(side) / static_cast<double>(std::max(size[1], size[2]));
  const auto zoomed = [&](std::size_t length) {
    return std::max(1L, std::lround(zoom * static_cast<double>(length)));
  };
  // Three channels of a scan are seldom colours.
  const std::int64_t channels = layout.shape[0] == 3 && layout.full_scale > 1 ? 3 : 1;
  Image slice{{static_cast<std::size_t>(channels), size[1], size[2], layout.type, 1, /*planar=*/true}};
  const std::size_t plane_bytes = size[1] * size[2] * element_bytes(layout.type);
  for (std::int64_t channel = 0; channel < channels; ++channel)
    slice.elements += samples.row(row).substr((channel * size[0] + z) * plane_bytes, plane_bytes);

  const SampleLayout shown{ElementType::float32, {channels, zoomed(size[1]), zoomed(size[2])}};
  std::vector<float> values(shown.elements());
  to_floats(shown.type, preprocess_image(slice, shown, Fit::resize).data(), values.size(), 1, values.data());
  return {size, z, shown.shape, values, grey_range(values, layout)};
}

Tile draw_slice(const Slice& slice, std::pair<float, float> range) {
  const auto [black, white] = range;
  Tile tile{static_cast<std::size_t>(slice.shape[1]), static_cast<std::size_t>(slice.shape[2])};
  tile.pixels.resize(tile.height * tile.width);
  for (std::size_t i = 0; i < 3 * tile.pixels.size(); ++i) {
    const double value = slice.values[i % slice.shape[0] * tile.pixels.size() + i / 3];
    const double level = white > black ? (value - black) / (static_cast<double>(white) - black) : 0.5;
    tile.pixels[i / 3][i % 3] = static_cast<std::uint8_t>(std::lround(255 * std::clamp(level, 0.0, 1.0)));
  }
  return tile;
}

void draw_mask(Tile& tile, std::span<const std::uint8_t> mask, const Extent& size, std::size_t z) {
  const Extent shown{1, tile.height, tile.width};
  Affine back = stretching_back(size, {size[0], tile.height, tile.width});
  back.origin[0] = static_cast<double>(z);
  const std::vector<std::uint8_t> classes = regrid(mask, size, shown, back, 0);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const std::size_t y = i / tile.width;
    const std::size_t x = i % tile.width;
    if (classes[i] == ignored_class && (x + y) % 8 < 2) tile.pixels[i] = (x + y) % 2 == 0 ? paper : ink;
    if (classes[i] == ignored_class || classes[i] == 0) continue;
    bool edge = false;
    for (const std::size_t reach : {1, 2}) {
      edge |= (x >= reach && classes[i - reach] != classes[i]) ||
              (x + reach < tile.width && classes[i + reach] != classes[i]) ||
              (y >= reach && classes[i - reach * tile.width] != classes[i]) ||
              (y + reach < tile.height && classes[i + reach * tile.width] != classes[i]);
    }
    if (edge) tile.pixels[i] = class_colours[(classes[i] - 1) % class_colours.size()];
  }
}

void draw_number(Tile& sheet, std::size_t top, std::size_t left, std::size_t number) {
  // A 3x5 pixel font for the digits. Each octal digit is one row of pixels, from the top.
  constexpr std::array<int, 10> glyphs{075557, 026227, 071747, 071717, 055711,
                                       074717, 074757, 071111, 075757, 075717};
  for (const char digit : std::to_string(number)) {
    for (std::size_t y = 0; y < 10; ++y) {
      for (std::size_t x = 0; x < 6; ++x) {
        if ((glyphs[digit - '0'] >> (14 - y / 2 * 3 - x / 2) & 1) != 0)
          sheet.pixels[(top + y) * sheet.width + left + x] = ink;
      }
    }
    left += 8;
  }
}

}  // namespace

std::string contact_sheet(const SampleCache& samples, const std::optional<MaskCache>& masks,
                          bool each_alone) {
  const std::size_t count = std::min(samples.rows(), most_tiles);
  Tile sheet{divide_up(count, columns) * (caption + side + gap),
             gap + std::min(count, columns) * (side + gap)};
  sheet.pixels.assign(sheet.height * sheet.width, paper);
  std::vector<Slice> slices;
  std::pair<float, float> common(INFINITY, -INFINITY);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [black, white] =
        slices.emplace_back(take_slice(samples, masks, i * samples.rows() / count)).range;
    common = {std::min(common.first, black), std::max(common.second, white)};
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i * samples.rows() / count;
    Tile tile = draw_slice(slices[i], each_alone ? slices[i].range : common);
    if (masks) draw_mask(tile, masks->prepared(row), slices[i].size, slices[i].z);

    const std::size_t top = i / columns * (caption + side + gap) + caption;
    const std::size_t left = gap + i % columns * (side + gap);
    draw_number(sheet, top - 13, left, row);
    for (std::size_t y = 0; y < tile.height; ++y)
      std::copy_n(&tile.pixels[y * tile.width], tile.width, &sheet.pixels[(top + y) * sheet.width + left]);
  }
  return encode_png(
      sheet.height, sheet.width,
      {reinterpret_cast<const char*>(sheet.pixels.data()), sheet.pixels.size() * sizeof(Colour)});
}

}  // namespace cleanfold::datasets
