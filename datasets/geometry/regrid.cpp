#include "datasets/geometry/regrid.hpp"

namespace cleanfold::datasets {

Affine stretching_back(const Extent& from, const Extent& to) {
  Affine back;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double step = static_cast<double>(from[axis]) / static_cast<double>(to[axis]);
    back.steps[axis][axis] = step;
    back.origin[axis] = (step - 1) / 2;
  }
  return back;
}

std::vector<std::uint8_t> regrid(std::span<const std::uint8_t> classes, const Extent& from, const Extent& to,
                                 const Affine& back, std::uint8_t outside) {
  if (from == to && back == Affine()) return {classes.begin(), classes.end()};
  // Adding 0.5 makes truncation round to nearest. The 1e-6 keeps floating-point error from deciding a tie.
  constexpr double shift = 0.5 + 1e-6;
  const Vector& step = back.steps[2];
  const Vector end{static_cast<double>(from[0]), static_cast<double>(from[1]), static_cast<double>(from[2])};
  std::vector<std::uint8_t> result(voxels_in(to), outside);
  for (std::size_t line = 0; line < to[0] * to[1]; ++line) {
    const std::size_t z = line / to[1];
    const Vector start = back({static_cast<double>(z), static_cast<double>(line % to[1]), 0});
    for (std::size_t x = 0; x < to[2]; ++x) {
      std::size_t index = 0;
      bool inside = true;
      for (std::size_t axis = 0; inside && axis < 3; ++axis) {
        const double at = start[axis] + static_cast<double>(x) * step[axis] + shift;
        inside = at >= 0 && at < end[axis];
        if (inside) index = index * from[axis] + static_cast<std::int64_t>(at);
      }
      if (inside) result[line * to[2] + x] = classes[index];
    }
  }
  return result;
}

}  // namespace cleanfold::datasets
