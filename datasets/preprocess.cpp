#include "datasets/preprocess.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace cleanfold {
namespace {

// An output value is the weighted sum of a run of inputs. With no weights it is padding.
struct Taps {
  std::size_t first = 0;
  std::vector<double> weights;
};

// A triangle filter that widens with the reduction, so that every input contributes.
std::vector<Taps> resize_taps(std::size_t from, std::size_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double radius = std::max(step, 1.0);
  std::vector<Taps> all(to);
  for (std::size_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    Taps& taps = all[i];
    taps.first = static_cast<std::size_t>(std::max(0.0, std::round(centre - radius)));
    const std::size_t end = std::min(from, static_cast<std::size_t>(std::round(centre + radius)));
    double total = 0;
    for (std::size_t j = taps.first; j < end; ++j) {
      const double distance = std::abs(static_cast<double>(j) + 0.5 - centre) / radius;
      total += taps.weights.emplace_back(std::max(0.0, 1 - distance));
    }
    for (double& weight : taps.weights) weight /= total;
  }
  return all;
}

// Of an odd difference, the extra row or column is cut or added at the end.
std::vector<Taps> crop_pad_taps(std::size_t from, std::size_t to) {
  const std::size_t cut = from > to ? (from - to) / 2 : 0;
  const std::size_t added = to > from ? (to - from) / 2 : 0;
  std::vector<Taps> all(to);
  for (std::size_t i = 0; i < std::min(from, to); ++i) all[added + i] = {cut + i, {1.0}};
  return all;
}

std::vector<Taps> taps_for(Fit fit, std::size_t from, std::size_t to) {
  return fit == Fit::resize && from != to ? resize_taps(from, to) : crop_pad_taps(from, to);
}

float rounded_for(ElementType type, double value) {
  return static_cast<float>(type == ElementType::float32 ? value : std::floor(value + 0.5));
}

float weigh(const Taps& taps, const float* values, std::size_t stride, ElementType type) {
  double sum = 0;
  for (std::size_t j = 0; j < taps.weights.size(); ++j)
    sum += taps.weights[j] * values[(taps.first + j) * stride];
  return rounded_for(type, sum);
}

void read_line(const Image& image, std::size_t channel, std::size_t y, float* out) {
  const ImageInfo& info = image.info;
  const std::size_t first =
      info.planar ? (channel * info.height + y) * info.width : y * info.width * info.channels + channel;
  to_floats(info.type, &image.elements[first * element_bytes(info.type)], info.width,
            info.planar ? 1 : info.channels, out);
}

// One line of one channel of the result, still at the image's width. `line` has room for three.
void convert_line(const Image& image, const SampleLayout& layout, std::size_t channel, std::size_t y,
                  std::vector<float>& line) {
  const std::size_t width = image.info.width;
  if (image.info.channels == 3 && layout.shape[0] == 1) {
    constexpr std::array<double, 3> luma{19595 / 65536.0, 38470 / 65536.0, 7471 / 65536.0};  // ITU-R 601
    for (std::size_t c = 0; c < 3; ++c) read_line(image, c, y, &line[c * width]);
    for (std::size_t x = 0; x < width; ++x) {
      line[x] = rounded_for(layout.type,
                            luma[0] * line[x] + luma[1] * line[width + x] + luma[2] * line[2 * width + x]);
    }
  } else {
    read_line(image, std::min(channel, image.info.channels - 1), y, line.data());
  }
  const auto gain = static_cast<float>(layout.full_scale / image.info.full_scale);
  for (std::size_t x = 0; x < width; ++x) line[x] *= gain;
}

template <class T>
std::string pack(std::span<const float> values) {
  std::string bytes(values.size() * sizeof(T), '\0');
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto element = static_cast<T>(values[i] + 0.0F);  // -0 hashes as 0
    std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
  }
  return bytes;
}

}  // namespace

Fit fit_of(const Settings::Preprocess& preprocess) {
  return !preprocess.size.empty() && preprocess.fit == "crop_pad" ? Fit::crop_pad : Fit::resize;
}

SampleLayout common_layout(const std::vector<ImageInfo>& images, const Settings::Preprocess& preprocess,
                           std::vector<std::string>& notes) {
  const ImageInfo deepest = std::ranges::max(images, {}, &ImageInfo::full_scale);
  const std::size_t most_channels = std::ranges::max(images, {}, &ImageInfo::channels).channels;
  SampleLayout layout{.type = deepest.type, .full_scale = deepest.full_scale};
  for (const std::size_t length : {most_channels, images[0].height, images[0].width}) {
    layout.shape.push_back(static_cast<std::int64_t>(length));
  }
  if (preprocess.channels) layout.shape[0] = *preprocess.channels;
  if (preprocess.size.size() == 2) std::ranges::copy(preprocess.size, layout.shape.begin() + 1);

  const std::size_t grey = std::ranges::count(images, 1U, &ImageInfo::channels);
  if (!preprocess.channels && grey > 0 && grey < images.size()) {
    notes.push_back(
        fmt::format("The images are grey ({}) and RGB ({}), so all are read as RGB; "
                    "preprocess.channels = 1 makes all grey.",
                    grey, images.size() - grey));
  }
  const std::size_t deep = std::ranges::count(images, deepest.type, &ImageInfo::type);
  if (deep < images.size()) {
    notes.push_back(
        fmt::format("The images have 8 bits ({}) and 16 bits ({}), so 8-bit values are multiplied by "
                    "257 to make white 65535 in all.",
                    images.size() - deep, deep));
  }
  return layout;
}

std::string preprocess_image(const Image& image, const SampleLayout& layout, Fit fit) {
  const std::size_t channels = layout.shape[0];
  const std::size_t height = layout.shape[1];
  const std::size_t width = layout.shape[2];
  const std::vector<Taps> across = taps_for(fit, image.info.width, width);
  const std::vector<Taps> down = taps_for(fit, image.info.height, height);
  std::vector<float> line(3 * image.info.width);
  std::vector<float> narrowed(image.info.height * width);
  std::vector<float> plane(height * width);
  std::string elements;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t y = 0; y < image.info.height; ++y) {
      convert_line(image, layout, channel, y, line);
      for (std::size_t x = 0; x < width; ++x)
        narrowed[y * width + x] = weigh(across[x], line.data(), 1, layout.type);
    }
    for (std::size_t y = 0; y < height; ++y) {
      for (std::size_t x = 0; x < width; ++x)
        plane[y * width + x] = weigh(down[y], &narrowed[x], width, layout.type);
    }
    elements += to_elements(plane, layout.type);
  }
  return elements;
}

std::string to_elements(std::span<const float> values, ElementType type) {
  if (type == ElementType::uint8) return pack<std::uint8_t>(values);
  if (type == ElementType::int16) return pack<std::int16_t>(values);
  return type == ElementType::uint16 ? pack<std::uint16_t>(values) : pack<float>(values);
}

}  // namespace cleanfold
