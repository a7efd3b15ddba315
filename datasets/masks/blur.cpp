#include "datasets/masks/blur.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/problems.hpp"

namespace cleanfold::datasets {
namespace {

using Entry = std::pair<MaskValue, Tally>;

constexpr int least_span = 32;
constexpr int least_strays = 8;   // fewer stray values may be real classes of thin lines
constexpr int peak_width = 4;     // JPEG shifts a whole flat area by up to this many levels
constexpr std::size_t reach = 3;  // pixels from an edge to the flat areas on its sides

[[noreturn]] void in_doubt(std::string_view reason) {
  throw InputError(
      fmt::format("the masks look blurred, as by JPEG or by resizing, and their true values cannot be told: "
                  "{}; list those in data.classes, or check that data.label names the masks, and save them "
                  "again as PNG",
                  reason));
}

bool has_flat_area(const Tally& tally) {
  return tally.flat >= 4 && 10 * tally.flat >= tally.count;
}

bool is_solid(const Tally& tally) {
  return 2 * tally.interior > tally.count;
}

bool is_stray(const Entry& entry) {
  return 20 * entry.second.interior < entry.second.count && 2 * entry.second.mixed > entry.second.count;
}

bool is_far_from(std::span<const MaskValue> values, MaskValue mask_value, int levels) {
  return std::ranges::all_of(values, [&](MaskValue value) { return distance(value, mask_value) > levels; });
}

std::uint64_t flat_around(const ValueHistogram& histogram, MaskValue centre, int levels) {
  std::uint64_t pixels = 0;
  for (const auto& [mask_value, tally] : histogram)
    pixels += distance(mask_value, centre) <= levels ? tally.flat : 0;
  return pixels;
}

// The values of flat areas, the commonest first.
std::vector<MaskValue> plateaus(const ValueHistogram& histogram) {
  std::vector<Entry> entries(histogram.begin(), histogram.end());
  std::ranges::stable_sort(entries, std::greater(), [](const Entry& entry) { return entry.second.flat; });
  std::vector<MaskValue> found;
  for (const auto& [mask_value, tally] : entries) {
    if (!has_flat_area(tally)) continue;
    if (is_far_from(found, mask_value, ringing)) {
      // Require a narrow peak: a photograph or a probability map has flat areas at every level.
      if (5 * flat_around(histogram, mask_value, peak_width) <
          2 * flat_around(histogram, mask_value, ringing))
        in_doubt(fmt::format("they change smoothly around {}", mask_value.text()));
      found.push_back(mask_value);
    } else if (is_solid(tally)) {
      in_doubt(fmt::format("{} and {} are too near to each other", nearest_of(found, mask_value).text(),
                           mask_value.text()));
    }
  }
  return found;
}

// Adds the brightest grey as a class if it is far from all found values: thin vessels have no flat area.
void add_thin_class(const ValueHistogram& histogram, std::vector<MaskValue>& found) {
  std::vector<Entry> greys;
  std::ranges::copy_if(histogram, std::back_inserter(greys),
                       [](const Entry& entry) { return !entry.first.is_colour(); });
  if (greys.empty() || !is_far_from(found, greys.back().first, 2 * ringing)) return;
  std::erase_if(
      greys, [top = greys.back().first](const Entry& entry) { return distance(entry.first, top) > ringing; });
  found.push_back(std::ranges::max(greys, {}, [](const Entry& entry) { return entry.second.count; }).first);
}

// Whether `mask_value` is near a blend of two of `values`.
bool is_blend(std::span<const MaskValue> values, MaskValue mask_value) {
  constexpr int steps = 16;
  const auto blend = [](MaskValue a, MaskValue b, int share) {
    const auto level = [&](int shift) {
      return ((a.rgb() >> shift & 255) * share + (b.rgb() >> shift & 255) * (steps - share)) / steps;
    };
    return MaskValue::of_colour(level(16), level(8), level(0));
  };
  for (std::size_t a = 0; a < values.size(); ++a) {
    for (const MaskValue b : values.first(a)) {
      for (int share = 0; share <= steps; ++share) {
        if (distance(blend(values[a], b, share), mask_value) <= 3 * ringing) return true;
      }
    }
  }
  return false;
}

// Blur makes gradients between the true values, while a missed thin or small class makes local extrema.
void check_no_class_is_missed(const ValueHistogram& histogram, std::span<const MaskValue> found) {
  std::uint64_t foreground = 0;
  std::uint64_t unexplained = 0;
  std::pair<std::uint64_t, MaskValue> commonest;
  for (const auto& [mask_value, tally] : histogram) {
    foreground += distance(mask_value, found.front()) > ringing ? tally.count : 0;
    if (!is_far_from(found, mask_value, 3 * ringing)) continue;
    const std::uint64_t pixels = is_blend(found, mask_value) ? tally.extreme : tally.count;
    unexplained += pixels;
    commonest = std::max(commonest, {pixels, mask_value});
  }
  if (500 * unexplained > foreground)
    in_doubt(fmt::format("thin lines or spots of about {} may be a class", commonest.second.text()));
}

}  // namespace

bool looks_blurred(const ValueHistogram& histogram) {
  const auto solid = std::ranges::count_if(
      histogram, [](const Entry& entry) { return 20 * entry.second.interior >= entry.second.count; });
  const auto stray = std::ranges::count_if(histogram, is_stray);
  const auto is_far = [&](const Entry& entry) {
    return distance(entry.first, histogram.begin()->first) >= least_span;
  };
  return solid > 0 && stray >= 3 && stray > solid && std::ranges::any_of(histogram, is_far);
}

std::vector<MaskValue> true_values(const ValueHistogram& histogram, bool jpeg) {
  if (!jpeg && std::ranges::count_if(histogram, is_stray) < least_strays)
    in_doubt("those along the edges may be thin classes");
  std::vector<MaskValue> found = plateaus(histogram);
  if (found.empty()) in_doubt("they have no flat area");
  add_thin_class(histogram, found);
  if (found.size() < 2 && histogram.size() > 1) in_doubt("all are near " + found.front().text());
  check_no_class_is_missed(histogram, found);
  return found;
}

std::vector<MaskValue> true_values(const ValueHistogram& histogram, const ClassTable& table) {
  std::vector<MaskValue> listed = table.mask_values();
  std::erase_if(listed, [](MaskValue mask_value) { return !mask_value.has_rgb(); });
  for (const auto& [mask_value, tally] : histogram) {
    if (has_flat_area(tally) && is_far_from(listed, mask_value, is_solid(tally) ? ringing : 3 * ringing)) {
      const auto flattest = std::ranges::max_element(histogram, {}, [&](const Entry& entry) {
        return distance(entry.first, mask_value) <= 2 * ringing ? entry.second.flat : 0;
      });
      throw InputError(fmt::format(
          "the masks have areas of about {}, which is no class; add it to data.classes or data.ignore_label",
          flattest->first.text()));
    }
  }
  for (const MaskValue mask_value : listed) {
    for (const MaskValue other : listed) {
      if (table.class_of(mask_value) == table.class_of(other) || distance(mask_value, other) > ringing)
        continue;
      throw InputError(
          fmt::format("the masks are blurred, as by JPEG or by resizing, so that {} and {} cannot be told "
                      "apart; save them again as PNG, resized by nearest neighbour",
                      mask_value.text(), other.text()));
    }
  }
  if (listed.empty()) in_doubt("none of those in data.classes is a grey or a colour");
  return listed;
}

MaskValue nearest_of(std::span<const MaskValue> values, MaskValue mask_value) {
  return std::ranges::min(values, {}, [&](MaskValue value) {
    int squares = 0;
    for (const int shift : {0, 8, 16}) {
      const int difference = (value.rgb() >> shift & 255) - (mask_value.rgb() >> shift & 255);
      squares += difference * difference;
    }
    return squares;
  });
}

void snap_to_values(std::span<MaskValue> image, std::size_t width, std::span<const MaskValue> values) {
  std::vector<std::optional<MaskValue>> areas(image.size());
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (tally_at(image, width, i).flat > 0) areas[i] = nearest_of(values, image[i]);
  }
  const std::size_t height = image.size() / width;
  std::vector<MaskValue> sides;
  for (std::size_t i = 0; i < image.size(); ++i) {
    sides.clear();
    const std::size_t row = i / width;
    const std::size_t column = i % width;
    for (std::size_t y = row - std::min(row, reach); !areas[i] && y < std::min(height, row + reach + 1);
         ++y) {
      for (std::size_t x = column - std::min(column, reach); x < std::min(width, column + reach + 1); ++x) {
        const std::optional<MaskValue> area = areas[y * width + x];
        if (area && std::ranges::count(sides, *area) == 0) sides.push_back(*area);
      }
    }
    image[i] = nearest_of(sides.size() > 1 ? sides : values, image[i]);
  }
}

}  // namespace cleanfold::datasets
