#include "datasets/masks/value_histogram.hpp"

#include <algorithm>

namespace cleanfold::datasets {
namespace {

int brightness(MaskValue mask_value) {
  return (mask_value.rgb() >> 16) + (mask_value.rgb() >> 8 & 255) + (mask_value.rgb() & 255);
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  count += other.count;
  interior += other.interior;
  flat += other.flat;
  mixed += other.mixed;
  extreme += other.extreme;
  return *this;
}

int distance(MaskValue a, MaskValue b) {
  int most = 0;
  for (const int shift : {0, 8, 16})
    most = std::max(most, std::abs((a.rgb() >> shift & 255) - (b.rgb() >> shift & 255)));
  return most;
}

Tally tally_at(std::span<const MaskValue> image, std::size_t width, std::size_t index) {
  const MaskValue own = image[index];
  const std::size_t column = index % width;
  const std::size_t left = column > 0 ? 1 : 0;
  const std::size_t right = column + 1 < width ? 1 : 0;
  Tally tally{.count = 1, .interior = 1, .flat = 1};
  MaskValue other = own;
  bool has_brighter = false;
  bool has_darker = false;
  for (std::size_t row = index >= width ? index - width : index;
       row < std::min(index + 2 * width, image.size()); row += width) {
    for (const MaskValue neighbour : image.subspan(row - left, left + 1 + right)) {
      if (neighbour == own) continue;
      tally.interior = 0;
      if (distance(neighbour, own) > ringing) tally.flat = 0;
      if (other != own && neighbour != other) tally.mixed = 1;
      other = neighbour;
      (brightness(neighbour) > brightness(own) ? has_brighter : has_darker) = true;
    }
  }
  tally.extreme = has_brighter && has_darker ? 0 : 1;
  return tally;
}

}  // namespace cleanfold::datasets
