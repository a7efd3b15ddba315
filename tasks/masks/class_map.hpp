#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cleanfold::tasks {

/// The class of a position that is neither trained on nor scored. All other classes are below it.
inline constexpr std::uint8_t ignored_class = 255;

using ClassSet = std::bitset<256>;

/// A set of classes that is scored as one. Regions may overlap, as a whole tumour and its core do.
struct Region {
  std::string name;
  std::vector<int> classes;

  ClassSet members() const;
  bool operator==(const Region&) const = default;
};

/// The positions of a mask along z, y and x. An image has one slice.
struct Grid {
  std::size_t axes = 3;
  std::array<std::int32_t, 3> size{1, 1, 1};
  std::array<double, 3> spacing{1, 1, 1};

  /// Both lists have an entry for each axis. Without `spacing`, a pixel is the unit of length.
  static Grid of(std::span<const std::int64_t> size, std::span<const double> spacing);
  std::int32_t lines() const { return size[0] * size[1]; }
  double diagonal() const;
};

struct Position {
  std::int32_t line, x;  // see Run
};

/// Consecutive positions along x.
struct Run {
  std::int32_t line;  // z * height + y
  std::int32_t begin, end;

  std::int64_t length() const { return end - begin; }
};

/// A mask of class numbers, with an index that finds a small class without reading the rest.
class ClassMap {
 public:
  /// `classes` must outlive the map. Positions may later be set to the background, and to nothing else.
  ClassMap(std::span<const std::uint8_t> classes, const Grid& grid);

  const Grid& grid() const { return grid_; }
  const std::uint8_t* line(std::int32_t index) const {
    return &classes_[static_cast<std::size_t>(index) * grid_.size[2]];
  }
  /// The positions that have one of these classes, in memory order.
  std::vector<Run> runs_of(const ClassSet& wanted) const;
  bool ignores_any() const;
  /// The next position that is not ignored, if it has a `wanted` class. `axis` counts z, y and x, and `step`
  /// is 1 or -1.
  std::optional<Position> neighbour(Position from, int axis, int step, const ClassSet& wanted) const {
    const std::int32_t height = grid_.size[1];
    std::int32_t place = axis == 0 ? from.line / height : axis == 1 ? from.line % height : from.x;
    while (place += step, place >= 0 && place < grid_.size[axis]) {
      (axis == 2 ? from.x : from.line) += axis == 0 ? step * height : step;
      const std::uint8_t number = line(from.line)[from.x];
      if (number != ignored_class) return wanted[number] ? std::optional(from) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  std::span<const std::uint8_t> classes_;
  Grid grid_;
  std::vector<ClassSet> in_line_;
};

}  // namespace cleanfold::tasks
