// A separable distance transform (Felzenszwalb and Huttenlocher, 2012), evaluated only where a distance is
// asked for and for one x at a time. A library's transform fills the whole grid: for a whole-body scan, 600
// MB and seconds for each class.

#include "tasks/masks/surfaces.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace cleanfold::tasks {
namespace {

// The minimum of the parabolas (t - place)^2 + height.
class LowerEnvelope {
 public:
  void clear() {
    parabolas_.clear();
    current_ = 0;
  }

  // Places must ascend.
  void add(double place, double height) {
    double start = -HUGE_VAL;
    for (; !parabolas_.empty(); parabolas_.pop_back()) {
      const Parabola& last = parabolas_.back();
      start = ((height - last.height) / (place - last.place) + place + last.place) / 2;
      if (start > last.start) break;
    }
    parabolas_.push_back({place, height, start});
  }

  // `t` must ascend from call to call.
  double at(double t) {
    while (current_ + 1 < parabolas_.size() && parabolas_[current_ + 1].start < t) ++current_;
    const Parabola& lowest = parabolas_[current_];
    return (t - lowest.place) * (t - lowest.place) + lowest.height;
  }

 private:
  struct Parabola {
    double place, height;
    double start;  // from here on it lies below those before it
  };

  std::vector<Parabola> parabolas_;
  std::size_t current_ = 0;
};

// The points of one line, from the one that was last found to be the nearest.
struct TargetLine {
  double y;
  std::span<const Position> rest;

  std::int32_t gap_to(std::int32_t x) {
    while (rest.size() > 1 && rest[1].x - x < x - rest[0].x) rest = rest.subspan(1);
    return rest[0].x - x;
  }
};

struct TargetSlice {
  double z;
  std::vector<TargetLine> lines;
};

// Removes the leading points that have the same `key` from `points`, and returns them.
std::span<const Position> take_alike(std::span<const Position>& points, const auto& key) {
  const auto end = std::ranges::find_if(
      points, [&, first = key(points.front())](const Position& point) { return key(point) != first; });
  const auto taken = points.first(end - points.begin());
  points = points.subspan(taken.size());
  return taken;
}

std::vector<TargetSlice> slices_of(std::span<const Position> points, const Grid& grid) {
  const auto z_of = [&](const Position& point) { return point.line / grid.size[1]; };
  std::vector<TargetSlice> slices;
  while (!points.empty()) {
    TargetSlice& slice = slices.emplace_back(z_of(points.front()) * grid.spacing[0]);
    for (auto rest = take_alike(points, z_of); !rest.empty();) {
      const auto line = take_alike(rest, std::mem_fn(&Position::line));
      slice.lines.push_back({line.front().line % grid.size[1] * grid.spacing[1], line});
    }
  }
  return slices;
}

}  // namespace

std::vector<Position> surface_of(const ClassMap& map, const ClassSet& members, std::span<const Run> runs) {
  std::vector<Position> points;
  for (const Run& run : runs) {
    for (std::int32_t x = run.begin; x < run.end; ++x) {
      const auto is_open = [&](int axis) {
        return !map.neighbour({run.line, x}, axis, -1, members) ||
               !map.neighbour({run.line, x}, axis, 1, members);
      };
      if (((x == run.begin || x == run.end - 1) && is_open(2)) || is_open(1) ||
          (map.grid().axes == 3 && is_open(0)))
        points.push_back({run.line, x});
    }
  }
  return points;
}

std::vector<float> distances_between(std::vector<Position> from, std::span<const Position> to,
                                     const Grid& grid) {
  const std::int32_t depth = grid.size[0];
  const auto y_of = [&](const Position& point) { return point.line / depth; };
  for (Position& point : from)  // from here on, y * depth + z
    point.line = point.line % grid.size[1] * depth + point.line / grid.size[1];
  std::ranges::sort(from, {}, [](const Position& point) { return std::pair(point.x, point.line); });

  std::vector<TargetSlice> slices = slices_of(to, grid);
  std::vector<float> distances;
  distances.reserve(from.size());
  LowerEnvelope envelope;
  std::vector<std::span<const Position>> columns;  // the points that share x and y
  std::vector<double> in_slice;                    // the squared distance from each column in each slice
  for (std::span<const Position> rest = from; !rest.empty();) {
    const std::int32_t x = rest.front().x;
    columns.clear();
    for (auto plane = take_alike(rest, std::mem_fn(&Position::x)); !plane.empty();)
      columns.push_back(take_alike(plane, y_of));
    in_slice.resize(columns.size() * slices.size());
    for (std::size_t s = 0; s < slices.size(); ++s) {
      envelope.clear();
      for (TargetLine& line : slices[s].lines)
        envelope.add(line.y, std::pow(line.gap_to(x) * grid.spacing[2], 2));
      for (std::size_t c = 0; c < columns.size(); ++c)
        in_slice[c * slices.size() + s] = envelope.at(y_of(columns[c].front()) * grid.spacing[1]);
    }
    for (std::size_t c = 0; c < columns.size(); ++c) {
      envelope.clear();
      for (std::size_t s = 0; s < slices.size(); ++s)
        envelope.add(slices[s].z, in_slice[c * slices.size() + s]);
      for (const Position& point : columns[c])
        distances.push_back(static_cast<float>(std::sqrt(envelope.at(point.line % depth * grid.spacing[0]))));
    }
  }
  return distances;
}

}  // namespace cleanfold::tasks
