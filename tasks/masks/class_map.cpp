#include "tasks/masks/class_map.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::tasks {

ClassSet Region::members() const {
  ClassSet set;
  for (const int number : classes) set.set(number);
  return set;
}

Grid Grid::of(std::span<const std::int64_t> size, std::span<const double> spacing) {
  Grid grid{.axes = size.size()};
  std::ranges::copy_backward(size, grid.size.end());
  std::ranges::copy_backward(spacing, grid.spacing.end());
  return grid;
}

double Grid::diagonal() const {
  double squares = 0;
  for (std::size_t axis = 3 - axes; axis < 3; ++axis) squares += std::pow(size[axis] * spacing[axis], 2);
  return std::sqrt(squares);
}

ClassMap::ClassMap(std::span<const std::uint8_t> classes, const Grid& grid)
    : classes_(classes), grid_(grid), in_line_(grid.lines()) {
  for (std::int32_t index = 0; index < grid.lines(); ++index) {
    const std::uint8_t* const values = line(index);
    for (std::int32_t x = 0; x < grid.size[2]; ++x) {
      if (x == 0 || values[x] != values[x - 1]) in_line_[index].set(values[x]);
    }
  }
}

std::vector<Run> ClassMap::runs_of(const ClassSet& wanted) const {
  std::array<bool, 256> is_wanted{};
  for (std::size_t number = 0; number < is_wanted.size(); ++number) is_wanted[number] = wanted[number];
  const auto inside = [&](std::uint8_t number) { return is_wanted[number]; };
  std::vector<Run> runs;
  for (std::int32_t index = 0; index < grid_.lines(); ++index) {
    if ((in_line_[index] & wanted).none()) continue;
    const std::uint8_t* const first = line(index);
    const std::uint8_t* const last = first + grid_.size[2];
    for (const std::uint8_t* end = first;;) {
      const std::uint8_t* const begin = std::find_if(end, last, inside);
      if (begin == last) break;
      end = std::find_if_not(begin, last, inside);
      runs.push_back(
          {index, static_cast<std::int32_t>(begin - first), static_cast<std::int32_t>(end - first)});
    }
  }
  return runs;
}

bool ClassMap::ignores_any() const {
  return std::ranges::any_of(in_line_, [](const ClassSet& classes) { return classes[ignored_class]; });
}

}  // namespace cleanfold::tasks
