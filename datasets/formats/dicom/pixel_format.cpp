#include "datasets/formats/dicom/pixel_format.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/problems.hpp"
#include "datasets/formats/inflate.hpp"
#include "datasets/formats/volume.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t best_run_length_ratio = 64;
constexpr std::size_t least_fragment_bytes = 16;

bool is_deflated(const ParsedDicom& file) {
  return file.syntax == "1.2.840.10008.1.2.1.99";
}

bool is_run_length(const ParsedDicom& file) {
  return file.syntax == "1.2.840.10008.1.2.5";
}

bool is_compressed(const ParsedDicom& file) {
  return is_run_length(file) || file.syntax.starts_with("1.2.840.10008.1.2.4.");
}

template <class T>
void read_numbers(const char* bytes, int bits, std::span<float> values) {
  const int unused = 8 * sizeof(T) - bits;
  for (float& value : values) {
    T number;
    std::memcpy(&number, std::exchange(bytes, bytes + sizeof number), sizeof number);
    if constexpr (std::is_integral_v<T>) number = static_cast<T>(number << unused) >> unused;
    value = static_cast<float>(number);
  }
}

void read_numbers(const PixelFormat& format, const char* bytes, int bits, std::span<float> values) {
  const auto read = [&]<class T>(T) {
    format.is_signed ? read_numbers<T>(bytes, bits, values)
                     : read_numbers<std::make_unsigned_t<T>>(bytes, bits, values);
  };
  if (format.is_float)
    return format.allocated == 32 ? read_numbers<float>(bytes, 0, values)
                                  : read_numbers<double>(bytes, 0, values);
  if (format.allocated == 32) return read(std::int32_t());
  format.allocated == 16 ? read(std::int16_t()) : read(std::int8_t());
}

void interleave_planes(std::span<float> values) {
  const std::vector<float> planes(values.begin(), values.end());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = planes[i % 3 * (values.size() / 3) + i / 3];
}

// Two pixels are stored as Y, Y, Cb, Cr.
void repeat_chroma(std::span<float> values) {
  for (std::size_t pair = values.size() / 6; pair-- > 0;) {
    const float* stored = &values[4 * pair];
    std::ranges::copy(std::array{stored[0], stored[2], stored[3], stored[1], stored[2], stored[3]},
                      &values[6 * pair]);
  }
}

void ybr_to_rgb(std::span<float> values, float white) {
  const auto level = [&](float value) { return std::clamp(std::floor(value + 0.5F), 0.0F, white); };
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const float luma = values[i];
    const float blue = values[i + 1] - (white + 1) / 2;
    const float red = values[i + 2] - (white + 1) / 2;
    values[i] = level(luma + 1.402F * red);
    values[i + 1] = level(luma - 0.344136F * blue - 0.714136F * red);
    values[i + 2] = level(luma + 1.772F * blue);
  }
}

std::size_t count(const DicomAttributes& attributes, const char* keyword, double otherwise) {
  return static_cast<std::size_t>(std::clamp(attributes.number(keyword).value_or(otherwise), 0.0, 1e9));
}

}  // namespace

PixelFormat::PixelFormat(const DicomAttributes& attributes)
    : frames(std::max<std::size_t>(count(attributes, "NumberOfFrames", 1), 1)),
      rows(count(attributes, "Rows", 0)),
      columns(count(attributes, "Columns", 0)),
      samples(count(attributes, "SamplesPerPixel", 1)),
      allocated(static_cast<int>(count(attributes, "BitsAllocated", 0))),
      stored(static_cast<int>(count(attributes, "BitsStored", allocated))),
      is_signed(count(attributes, "PixelRepresentation", 0) != 0),
      is_float(allocated >= 32 && !attributes.has("PixelRepresentation")) {
  if (std::ranges::count(std::array{1, 8, 16, 32, is_float ? 64 : 32}, allocated) == 0 || stored == 0 ||
      stored > allocated) {
    throw InputError(
        fmt::format("expected pixels within 1, 8, 16 or 32 bits, found {} within {}", stored, allocated));
  }
  const std::string colours = attributes.text("PhotometricInterpretation");
  const bool grey = colours.empty() || colours.starts_with("MONOCHROME") || colours == "PALETTE COLOR";
  const bool coloured =
      colours == "RGB" || (colours.starts_with("YBR_") && !colours.starts_with("YBR_PARTIAL"));
  if (!(samples == 1 && grey) && !(samples == 3 && coloured && allocated > 1 && !is_float)) {
    throw InputError(fmt::format(
        "expected grey, palette, RGB or full-range YBR pixels, found {} with {} samples; export it as RGB",
        in_quotes(colours), samples));
  }
}

std::size_t PixelFormat::bytes_in(const ParsedDicom& header) const {
  check_claimed_voxels({.channels = samples, .size = {1, rows, columns}}, 0, 0);
  const bool halved =
      !is_compressed(header) && header.attributes.text("PhotometricInterpretation") == "YBR_FULL_422";
  const std::size_t bits =
      (halved ? 2 : samples) * (is_compressed(header) ? std::max(allocated, 8) : allocated);
  const std::size_t frame_bits = rows * columns * bits;
  const std::size_t most_frames = is_compressed(header) && !is_run_length(header)
                                      ? header.room / least_fragment_bytes
                                      : 8 * header.room *
                                            (is_deflated(header)     ? best_deflate_ratio
                                             : is_run_length(header) ? best_run_length_ratio
                                                                     : 1) /
                                            frame_bits;
  if (frames > most_frames || frames > 8 * std::size_t{UINT32_MAX} / frame_bits) {
    throw InputError(
        fmt::format("its header claims {} x {} x {} pixels, which the file cannot hold; it is truncated or "
                    "damaged, so copy it again",
                    frames, rows, columns));
  }
  return (frames * frame_bits + 7) / 8;
}

void PixelFormat::read_frame(const ParsedDicom& file, std::size_t index, std::span<float> values) const {
  if (allocated == 1 && !is_compressed(file)) {
    std::size_t bit = index * values.size();
    for (float& value : values) {
      value = static_cast<float>(file.pixels[bit / 8] >> bit % 8 & 1);
      ++bit;
    }
    return;
  }
  const bool halved = file.colours == "YBR_FULL_422";
  const std::span<float> own = values.first(halved ? values.size() / 3 * 2 : values.size());
  // A lossy stream with more bits than BitsStored may overshoot the header's range, so it is clamped.
  read_numbers(*this, &file.pixels[index * own.size() * std::max(allocated / 8, 1)],
               std::max(stored, file.precision), own);
  if (file.precision > stored) {
    for (float& value : own) value = static_cast<float>(std::clamp<double>(value, range().low, range().high));
  }
  if (halved) repeat_chroma(values);
  if (file.planar && !halved) interleave_planes(values);
  if (file.colours.starts_with("YBR_FULL")) ybr_to_rgb(values, static_cast<float>(range().high));
}

}  // namespace cleanfold::datasets
