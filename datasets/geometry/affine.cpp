#include "datasets/geometry/affine.hpp"

#include <numeric>

namespace cleanfold::datasets {

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Vector Affine::operator()(const Vector& index) const {
  Vector result = origin;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < 3; ++i) result[i] += index[axis] * steps[axis][i];
  }
  return result;
}

Affine Affine::then(const Affine& next) const {
  const Affine turn{.steps = next.steps};
  return {next(origin), {turn(steps[0]), turn(steps[1]), turn(steps[2])}};
}

double Affine::determinant() const {
  return std::inner_product(steps[0].begin(), steps[0].end(), cross(steps[1], steps[2]).begin(), 0.0);
}

Affine Affine::inverse() const {
  Affine back;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector normal = cross(steps[(axis + 1) % 3], steps[(axis + 2) % 3]);
    for (std::size_t i = 0; i < 3; ++i) back.steps[i][axis] = normal[i] / determinant();
  }
  back.origin = back({-origin[0], -origin[1], -origin[2]});
  return back;
}

}  // namespace cleanfold::datasets
