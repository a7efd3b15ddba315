#include "datasets/masks/blur.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/problems.hpp"

namespace cleanfold {
namespace {

using Entry = std::pair<Paint, Tally>;

constexpr int least_span = 64;
constexpr int peak_width = 4;     // JPEG shifts a whole flat area by up to this
constexpr std::size_t reach = 3;  // from an edge to the flat areas on its sides

[[noreturn]] void in_doubt(std::string_view reason) {
  throw InputError(
      fmt::format("the masks are blurred, as by JPEG or by resizing, and their true values cannot be told: "
                  "{}; check that "
                  "data.label names the masks, and save them again as PNG, resized by nearest neighbour. If "
                  "each value is a "
                  "class, list them in data.classes",
                  reason));
}

bool is_far_from(std::span<const Paint> values, Paint paint, int levels) {
  return std::ranges::all_of(values, [&](Paint value) { return distance(value, paint) > levels; });
}

std::uint64_t flat_around(const Census& census, Paint centre, int levels) {
  std::uint64_t pixels = 0;
  for (const auto& [paint, tally] : census) pixels += distance(paint, centre) <= levels ? tally.flat : 0;
  return pixels;
}

// The values of flat areas, the commonest first.
std::vector<Paint> plateaus(const Census& census) {
  std::vector<Entry> entries(census.begin(), census.end());
  std::ranges::stable_sort(entries, std::greater(), [](const Entry& entry) { return entry.second.flat; });
  std::vector<Paint> found;
  for (const auto& [paint, tally] : entries) {
    if (tally.flat < 4 || 10 * tally.flat < tally.count) continue;
    if (is_far_from(found, paint, ringing)) {
      // A photograph or a map of probabilities is flat at every level.
      if (5 * flat_around(census, paint, peak_width) < 2 * flat_around(census, paint, ringing))
        in_doubt(fmt::format("they change smoothly around {}", paint.text()));
      found.push_back(paint);
    } else if (2 * tally.interior > tally.count) {
      in_doubt(
          fmt::format("{} and {} are too near to each other", nearest_of(found, paint).text(), paint.text()));
    }
  }
  return found;
}

// Thin vessels have no flat area, but they are the brightest grey.
void add_thin_class(const Census& census, std::vector<Paint>& found) {
  std::vector<Entry> greys;
  std::ranges::copy_if(census, std::back_inserter(greys),
                       [](const Entry& entry) { return !entry.first.is_colour(); });
  if (greys.empty() || !is_far_from(found, greys.back().first, 2 * ringing)) return;
  std::erase_if(
      greys, [top = greys.back().first](const Entry& entry) { return distance(entry.first, top) > ringing; });
  found.push_back(std::ranges::max(greys, {}, [](const Entry& entry) { return entry.second.count; }).first);
}

// Whether blending `values` could give about this colour.
bool lies_between(std::span<const Paint> values, Paint paint) {
  return std::ranges::all_of(std::array{0, 8, 16}, [&](int shift) {
    const auto level = [&](Paint one) { return one.rgb() >> shift & 255; };
    const auto [low, high] = std::ranges::minmax(values, {}, level);
    return level(paint) >= level(low) - least_span && level(paint) <= level(high) + least_span;
  });
}

}  // namespace

bool looks_blurred(const Census& census) {
  const auto count = [&](const auto& holds) {
    return std::ranges::count_if(census, [&](const Entry& entry) { return holds(entry.second); });
  };
  const auto solid = count([](const Tally& one) { return 20 * one.interior >= one.count; });
  const auto stray =
      count([](const Tally& one) { return 20 * one.interior < one.count && 2 * one.mixed > one.count; });
  const auto is_far = [&](const Entry& entry) {
    return distance(entry.first, census.begin()->first) >= least_span;
  };
  return stray >= 3 && stray > solid && std::ranges::any_of(census, is_far);
}

std::vector<Paint> true_values(const Census& census) {
  std::vector<Paint> found = plateaus(census);
  if (found.empty()) in_doubt("they have no flat area");
  add_thin_class(census, found);
  std::uint64_t foreground = 0;
  std::uint64_t unexplained = 0;
  for (const auto& [paint, tally] : census) {
    foreground += distance(paint, found.front()) > ringing ? tally.count : 0;
    unexplained += lies_between(found, paint) ? 0 : tally.count;
  }
  if (found.size() < 2 && census.size() > 1) in_doubt("all are near " + found.front().text());
  if (20 * unexplained > foreground) in_doubt("some colours have no flat area");
  return found;
}

Paint nearest_of(std::span<const Paint> values, Paint paint) {
  return std::ranges::min(values, {}, [&](Paint value) {
    int squares = 0;
    for (const int shift : {0, 8, 16}) {
      const int difference = (value.rgb() >> shift & 255) - (paint.rgb() >> shift & 255);
      squares += difference * difference;
    }
    return squares;
  });
}

void sharpen(std::span<Paint> image, std::size_t width, std::span<const Paint> values) {
  std::vector<std::optional<Paint>> areas(image.size());
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (tally_at(image, width, i).flat > 0) areas[i] = nearest_of(values, image[i]);
  }
  const std::size_t height = image.size() / width;
  std::vector<Paint> sides;
  for (std::size_t i = 0; i < image.size(); ++i) {
    sides.clear();
    const std::size_t row = i / width;
    const std::size_t column = i % width;
    for (std::size_t y = row - std::min(row, reach); !areas[i] && y < std::min(height, row + reach + 1);
         ++y) {
      for (std::size_t x = column - std::min(column, reach); x < std::min(width, column + reach + 1); ++x) {
        const std::optional<Paint> area = areas[y * width + x];
        if (area && std::ranges::count(sides, *area) == 0) sides.push_back(*area);
      }
    }
    image[i] = nearest_of(sides.size() > 1 ? sides : values, image[i]);
  }
}

}  // namespace cleanfold
