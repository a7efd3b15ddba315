#include "datasets/preprocess/image.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/cache/value_range.hpp"

namespace cleanfold::datasets {
namespace {

float rounded_for(ElementType type, double value) {
  return static_cast<float>(type == ElementType::float32 ? value : std::floor(value + 0.5));
}

float weigh(const Taps& taps, const float* values, std::size_t stride, ElementType type, float padding) {
  if (taps.weights.empty()) return padding;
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

// Puts one line of one output channel in `line`, still at the image's width. `line` has room for three lines.
void convert_line(const Image& image, const SampleLayout& layout, std::size_t channel, std::size_t y,
                  std::vector<float>& line) {
  const std::size_t width = image.info.width;
  if (image.info.channels == 3 && layout.shape[0] == 1) {
    for (std::size_t c = 0; c < 3; ++c) read_line(image, c, y, &line[c * width]);
    for (std::size_t x = 0; x < width; ++x) {
      line[x] = rounded_for(layout.type, grey_of(line[x], line[width + x], line[2 * width + x]));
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
    const auto element = static_cast<T>(values[i] + 0.0F);  // turns -0 into 0, for equal hashes
    std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
  }
  return bytes;
}

}  // namespace

std::string fingerprint_of(const settings::Settings::Preprocess& preprocess) {
  return fmt::format("{} {} {} {} {} {}", preprocess.raw_radiographs, preprocess.picture_white,
                     preprocess.spacing, fmt::join(preprocess.window.values(), ""), preprocess.size,
                     fit_of(preprocess) == Fit::resize ? "resized" : "cropped");
}

void check_window_count(const settings::Settings::Preprocess& preprocess, std::size_t channels) {
  const std::size_t windows = preprocess.window.each.size();
  if (windows == 0 || windows == channels) return;
  throw InputError(
      fmt::format("preprocess.window has {}, but the samples have {}; give one for each, or [] for none",
                  count_of(windows, "window"), count_of(channels, "channel")));
}

SampleLayout common_layout(const std::vector<ImageInfo>& images,
                           const settings::Settings::Preprocess& preprocess,
                           std::vector<std::string>& notes) {
  if (!preprocess.spacing.empty()) {
    throw InputError(
        "preprocess.spacing is set, but these images do not give their own spacing; remove the setting and "
        "use preprocess.size alone");
  }
  if (preprocess.size.size() == 3)
    throw InputError("preprocess.size has 3 numbers, but the images have 2 axes; give [y, x]");
  const ImageInfo deepest = std::ranges::max(images, {}, &ImageInfo::full_scale);
  const std::size_t most_channels = std::ranges::max(images, {}, &ImageInfo::channels).channels;
  SampleLayout layout{.type = deepest.type, .full_scale = deepest.full_scale};
  for (const std::size_t length : {most_channels, images[0].height, images[0].width}) {
    layout.shape.push_back(static_cast<std::int64_t>(length));
  }
  if (!preprocess.window.empty() && layout.type != ElementType::float32) {
    const auto bits = static_cast<int>(8 * element_bytes(layout.type));
    layout.type = ValueRange::of_bits(bits, layout.type == ElementType::int16)
                      .windowed(preprocess.window.values())
                      .type();
  }
  if (preprocess.channels) layout.shape[0] = *preprocess.channels;
  check_window_count(preprocess, layout.shape[0]);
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

std::string preprocess_image(const Image& image, const SampleLayout& layout, Fit fit,
                             const settings::PerChannel<std::vector<double>>& windows) {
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
    const std::vector<double>& window = windows.of(channel);
    const auto padding = static_cast<float>(window.empty() ? 0 : window[0]);
    for (std::size_t y = 0; y < image.info.height; ++y) {
      convert_line(image, layout, channel, y, line);
      clip_to_window(line, window);
      for (std::size_t x = 0; x < width; ++x)
        narrowed[y * width + x] = weigh(across[x], line.data(), 1, layout.type, padding);
    }
    for (std::size_t y = 0; y < height; ++y) {
      for (std::size_t x = 0; x < width; ++x)
        plane[y * width + x] = weigh(down[y], &narrowed[x], width, layout.type, padding);
    }
    elements += to_elements(plane, layout.type);
  }
  return elements;
}

double grey_of(double red, double green, double blue) {
  return (19595 * red + 38470 * green + 7471 * blue) / 65536;
}

void clip_to_window(std::span<float> values, const std::vector<double>& window) {
  if (window.empty()) return;
  for (float& value : values)
    value = std::clamp(value, static_cast<float>(window[0]), static_cast<float>(window[1]));
}

std::string to_elements(std::span<const float> values, ElementType type) {
  if (type == ElementType::uint8) return pack<std::uint8_t>(values);
  if (type == ElementType::int16) return pack<std::int16_t>(values);
  return type == ElementType::uint16 ? pack<std::uint16_t>(values) : pack<float>(values);
}

}  // namespace cleanfold::datasets
