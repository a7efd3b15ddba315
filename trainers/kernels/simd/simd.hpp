#pragma once

#include "trainers/kernels/simd/lanes.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {

class Simd final : public Kernels {
 public:
  const char* name() const override { return set_name; }
  Index lanes() const override { return width; }
  Index panel_width() const override { return Index{most_vectors} * width; }

  // products.cpp
  void pack(float* panel, Index rows, Index columns, const float* matrix, Index stride) const override;
  void pack_transposed(float* panel, Index rows, Index columns, const float* matrix,
                       Index stride) const override;
  void multiply(const Product& product) const override;
  void multiply(const OuterProduct& product) const override;

  // tiles.cpp
  void transform(TileTransform transform, Index count, const float* const* sources,
                 float* const* targets) const override;

  // channels.cpp
  void add_rows(Rows rows, const float* x, float* sums) const override;
  void add_squared_deviations(Rows rows, const float* x, const float* mean, float* sums) const override;
  void add_gradient_sums(Rows rows, const AffineGradient& back, float* sums, float* dots) const override;
  void apply(Rows rows, const Affine& affine, const float* x, const float* residual, float* y) const override;
  void input_gradient(Rows rows, const AffineGradient& back, const float* offset, const float* slope,
                      float* dx, float* d_residual) const override;
  void relu_gradient(Index count, const float* y, const float* dy, float* dx) const override;

  // windows.cpp
  void max_pool(const Windows& windows, const float* x, float* y, float* choices) const override;
  void max_pool_gradient(const Windows& windows, const float* dy, const float* choices,
                         float* dx) const override;

  // updates.cpp
  float sum_of_squares(Index count, const float* values) const override;
  void adam(Index count, const AdamStep& step, const float* gradients, float* values, float* means,
            float* squares) const override;
};

const Kernels* instance();

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
