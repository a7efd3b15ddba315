#include "datasets/masks/transparency.hpp"

#include <algorithm>

namespace cleanfold::datasets {

void apply_transparency(Volume& mask, std::span<const float> alpha) {
  const std::size_t channels = mask.info.channels;
  const auto pixel = [&](std::size_t i) { return std::span(mask.values).subspan(i * channels, channels); };
  const auto [least, most] = std::ranges::minmax_element(alpha);
  if (*least > 0) return;

  const std::span<const float> strongest = pixel(most - alpha.begin());
  std::vector<float> colour(strongest.begin(), strongest.end());
  bool has_one_colour = true;
  for (std::size_t i = 0; i < alpha.size(); ++i)
    has_one_colour &= (alpha[i] == 0 && *most > 0) || std::ranges::equal(pixel(i), colour);
  // Varying values with an alpha of 0 everywhere come from a script, and were not meant to be viewed. Keep
  // them as they are stored.
  if (*most == 0 && !has_one_colour) return;
  if (std::ranges::max(colour) == 0) std::ranges::fill(colour, static_cast<float>(mask.info.range.high));
  for (std::size_t i = 0; i < alpha.size(); ++i) {
    if (alpha[i] == 0 || (has_one_colour && 2 * alpha[i] < *most)) {
      std::ranges::fill(pixel(i), 0);
    } else if (has_one_colour) {
      std::ranges::copy(colour, pixel(i).begin());
    }
  }
}

}  // namespace cleanfold::datasets
