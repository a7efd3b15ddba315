#pragma once

#include <array>
#include <cstddef>

namespace cleanfold::datasets {

/// Lengths along z, y and x.
using Extent = std::array<std::size_t, 3>;
/// Millimetres towards the patient's left, back and head (LPS), or indices along z, y and x.
using Vector = std::array<double, 3>;

/// Maps the indices of a grid, z first, to patient coordinates or to the indices of another grid.
struct Affine {
  Vector origin{};                                                 // the position of the first voxel's centre
  std::array<Vector, 3> steps{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};  // to the next voxel along z, y and x

  Vector operator()(const Vector& index) const;
  /// This map, followed by `next`.
  Affine then(const Affine& next) const;
  double determinant() const;
  /// Not finite if the determinant is 0.
  Affine inverse() const;
  bool operator==(const Affine&) const = default;
};

Vector cross(const Vector& a, const Vector& b);

inline std::size_t voxels_in(const Extent& size) {
  return size[0] * size[1] * size[2];
}

}  // namespace cleanfold::datasets
