#include "reports/html/pictures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/arithmetic.hpp"
#include "datasets/formats/png_writer.hpp"
#include "datasets/masks/mask_cache.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::int64_t longest_side = 128;

using Colour = std::array<std::uint8_t, 3>;

// Okabe and Ito's colours, without the dark ones, which are hard to see on a scan.
constexpr std::array<Colour, 6> class_colours = {
    {{230, 159, 0}, {86, 180, 233}, {0, 158, 115}, {204, 121, 167}, {240, 228, 66}, {213, 94, 0}}};

const Colour& colour_of(int class_number) {
  return class_colours.at((class_number - 1) % class_colours.size());
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view part = bytes.substr(start, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < part.size(); ++i) bits |= static_cast<unsigned char>(part[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= part.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string image(const std::vector<std::uint8_t>& pixels, std::int64_t width, std::int64_t channels,
                  const char* description) {
  return fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)", description,
                     base64(datasets::encode_png(pixels.size() / (width * channels), width,
                                                 std::string(pixels.begin(), pixels.end()))));
}

struct Picture {
  std::vector<std::uint8_t> pixels;
  std::int64_t width = 0, channels = 0;
};

Picture shrink(const datasets::SampleCache& cache, std::size_t row, std::optional<std::int64_t> slice) {
  const std::vector<std::int64_t> shape = cache.shape_of(row);
  if (shape.size() != 3 && shape.size() != 4) return {};
  const std::int64_t depth = shape.size() == 4 ? shape[1] : 1;
  const std::int64_t height = shape[shape.size() - 2];
  const std::int64_t width = shape.back();
  const std::int64_t channels = shape.size() == 3 && shape[0] == 3 ? 3 : 1;
  const std::int64_t block = divide_up(std::max(height, width), longest_side);
  const std::int64_t columns = divide_up(width, block);

  const datasets::ElementType type = cache.layout().type;
  std::vector<float> means(divide_up(height, block) * columns * channels);
  std::vector<float> line(width);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    for (std::int64_t y = 0; y < height; ++y) {
      const std::int64_t start =
          ((channel * depth + std::min(slice.value_or(depth / 2), depth - 1)) * height + y) * width;
      datasets::to_floats(type, &cache.row(row)[start * datasets::element_bytes(type)], width, 1,
                          line.data());
      for (std::int64_t x = 0; x < width; ++x) {
        const std::int64_t area =
            std::min(block, height - y / block * block) * std::min(block, width - x / block * block);
        means[(y / block * columns + x / block) * channels + channel] += line[x] / static_cast<float>(area);
      }
    }
  }
  const auto [lowest, highest] = std::ranges::minmax(means);
  const bool as_it_is = cache.layout().full_scale == 255;
  const double black = as_it_is ? 0 : lowest;
  const double range = as_it_is || highest == lowest ? 255 : highest - black;
  std::vector<std::uint8_t> pixels;
  for (const float mean : means)
    pixels.push_back(
        static_cast<std::uint8_t>(std::clamp(std::lround(255 * (mean - black) / range), 0L, 255L)));
  return {std::move(pixels), columns, channels};
}

// From 0 to 1, between the centres of the cells. `x` and `y` are shares of the image's sides.
double heat_at(const records::SaliencyMap& map, double x, double y) {
  const int height = static_cast<int>(map.heat.size()) / map.width;
  x = std::clamp(x * map.width - 0.5, 0.0, map.width - 1.0);
  y = std::clamp(y * height - 0.5, 0.0, height - 1.0);
  const auto along_x = [&](double line) {
    const auto cell = [&](double column) {
      return map.heat.at(static_cast<std::size_t>(line * map.width + column)) / 255.0;
    };
    return std::lerp(cell(std::floor(x)), cell(std::ceil(x)), x - std::floor(x));
  };
  return std::lerp(along_x(std::floor(y)), along_x(std::ceil(y)), y - std::floor(y));
}

}  // namespace

std::optional<datasets::SampleCache> open_cache(const fs::path& file) {
  try {
    return datasets::SampleCache(file);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::string thumbnail(const datasets::SampleCache& cache, std::size_t row, std::optional<int> slice) {
  const Picture picture = shrink(cache, row, slice);
  return picture.pixels.empty() ? "" : image(picture.pixels, picture.width, picture.channels, "the sample");
}

std::string saliency_pictures(const datasets::SampleCache& cache, const records::SaliencyMap& map) {
  const auto [pixels, width, channels] = shrink(cache, map.sample, map.slice);
  if (pixels.empty()) return "";
  const std::int64_t height = std::ssize(pixels) / channels / width;
  std::vector<std::uint8_t> heated;
  for (std::int64_t i = 0; i < height * width; ++i) {
    const auto pixel = std::span(pixels).subspan(i * channels, channels);
    const double grey = 0.7 * std::reduce(pixel.begin(), pixel.end(), 0.0) / static_cast<double>(channels);
    const auto share = [](std::int64_t index, std::int64_t length) {
      return (static_cast<double>(index) + 0.5) / static_cast<double>(length);
    };
    const double heat = heat_at(map, share(i % width, width), share(i / width, height));
    for (const double part : {255.0, 40 + 215 * heat * heat * heat, 0.0})
      heated.push_back(static_cast<std::uint8_t>(std::lerp(grey, part, 0.85 * heat * heat)));
  }
  return image(pixels, width, channels, "the sample") + image(heated, width, 3, "its saliency map");
}

std::string overlay(const std::vector<std::uint8_t>& grey, const std::vector<std::uint8_t>& mask, int width,
                    const char* description) {
  const auto size = static_cast<int>(grey.size());
  std::vector<std::uint8_t> pixels;
  for (int i = 0; i < size; ++i) {
    const int x = i % width;
    const std::uint8_t own = mask.at(i);
    const auto differs = [&](bool inside, int other) { return inside && mask.at(other) != own; };
    const bool edge = differs(x > 0, i - 1) || differs(x + 1 < width, i + 1) ||
                      differs(i >= width, i - width) || differs(i + width < size, i + width);
    const bool ignored = own == datasets::ignored_class;
    const double tint = own == 0 ? 0 : ignored ? ((x + i / width) % 4 == 0 ? 0.6 : 0) : edge ? 0.9 : 0.35;
    for (const std::uint8_t part : own == 0 || ignored ? Colour{255, 255, 255} : colour_of(own))
      pixels.push_back(static_cast<std::uint8_t>(std::lerp(grey[i], part, tint)));
  }
  return image(pixels, width, 3, description);
}

std::string class_colour(int class_number) {
  const auto [red, green, blue] = colour_of(class_number);
  return fmt::format("#{:02x}{:02x}{:02x}", red, green, blue);
}

}  // namespace cleanfold::reports::html
