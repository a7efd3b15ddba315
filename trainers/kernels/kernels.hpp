#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainers/kernels/engine.hpp"

/// fp32 CPU kernels on channels-last memory, without LibTorch. No result depends on a sample's position in
/// its batch or on memory alignment, and NaNs propagate as in PyTorch.
namespace cleanfold::trainers::kernels {

/// The offsets, in floats, of one output position and of the first input position that it reads.
struct Pixel {
  std::int32_t target;
  std::int32_t source;
};

/// A contiguous run of input floats that is multiplied with a contiguous run of weights.
struct Segment {
  std::int32_t source;  // relative to Pixel::source
  std::int32_t weight;
  std::int32_t length;
};

/// target[pixel][column] = the sum over the segments of source[pixel][k] * panel[k][column].
struct Product {
  std::span<const Pixel> pixels;
  std::span<const Segment> segments;
  const float* source;
  const float* panel;  // rows of `columns` floats, padded to whole vectors
  Index columns;       // at most panel_width()
  float* target;
  const float* bias = nullptr;
  bool accumulate = false;  // add to the target
  bool relu = false;
};

/// weights[row][k] += the sum over the pixels of gradient[pixel][row] * source[pixel][k].
struct OuterProduct {
  static constexpr Index most_pixels = 144;
  static constexpr Index most_rows = 72;

  std::span<const Pixel> pixels;
  std::span<const Segment> segments;
  const float* source;
  const float* gradient;  // indexed by Pixel::target
  Index rows;
  float* weights;
  Index row_stride;
};

/// The transforms of a square tile in Winograd's convolution, each with the tile's side before and after.
enum class TileTransform {
  input,            // 6 to 6
  weights,          // 3 to 6
  output,           // 6 to 4
  output_gradient,  // 4 to 6
  weight_gradient,  // 6 to 3; the result is added to the targets
};

/// Rows of `channels` floats.
struct Rows {
  Index count;
  Index channels;
};

/// y = x * scale + shift for each channel, then an optional residual and an optional ReLU.
struct Affine {
  const float* scale;
  const float* shift;
  bool relu;
};

/// The inputs of an Affine's backward pass.
struct AffineGradient {
  const float* x;
  const float* mean;
  const float* dy;
  Affine affine;
  const float* y = nullptr;  // only with a residual; otherwise the ReLU's mask is recomputed from x
};

/// The windows of a max-pool. `segments` has one entry for each position in the window.
struct Windows {
  std::span<const Pixel> pixels;
  std::span<const Segment> segments;
  Index channels;
};

struct AdamStep {
  float kept_weight;  // 1 - lr * decay, for AdamW
  float decay;        // weight decay that is added to the gradient, for Adam
  float beta1_rest;   // 1 - beta1
  float beta2, beta2_rest;
  float rate;             // lr / (1 - beta1^step)
  float deviation_scale;  // 1 / sqrt(1 - beta2^step)
  float eps;
};

/// The innermost loops, for one instruction set.
class Kernels {
 public:
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;

  virtual const char* name() const = 0;
  virtual Index lanes() const = 0;
  virtual Index panel_width() const = 0;

  /// Fills `rows` rows of a Product's panel from a matrix with row stride `stride`, or from its transpose.
  virtual void pack(float* panel, Index rows, Index columns, const float* matrix, Index stride) const = 0;
  virtual void pack_transposed(float* panel, Index rows, Index columns, const float* matrix,
                               Index stride) const = 0;
  virtual void multiply(const Product& product) const = 0;
  virtual void multiply(const OuterProduct& product) const = 0;
  /// `sources` and `targets` have one pointer per tile position, in row-major order, each to `count` floats.
  /// A null source reads as zeros. The output transform skips a null target.
  virtual void transform(TileTransform transform, Index count, const float* const* sources,
                         float* const* targets) const = 0;

  /// The next three methods accumulate into their output arrays.
  virtual void add_rows(Rows rows, const float* x, float* sums) const = 0;
  virtual void add_squared_deviations(Rows rows, const float* x, const float* mean, float* sums) const = 0;
  /// With g as the gradient before the ReLU: the sums of g, and of g * (x - mean).
  virtual void add_gradient_sums(Rows rows, const AffineGradient& back, float* sums, float* dots) const = 0;
  virtual void apply(Rows rows, const Affine& affine, const float* x, const float* residual,
                     float* y) const = 0;
  /// dx = (g - offset - (x - mean) * slope) * scale, and d_residual = g. Either may be null.
  virtual void input_gradient(Rows rows, const AffineGradient& back, const float* offset, const float* slope,
                              float* dx, float* d_residual) const = 0;
  virtual void relu_gradient(Index count, const float* y, const float* dy, float* dx) const = 0;

  /// `choices` has the shape of `y`, and gets the argmax within each window. The first maximum wins a tie.
  virtual void max_pool(const Windows& windows, const float* x, float* y, float* choices) const = 0;
  /// Adds to `dx`.
  virtual void max_pool_gradient(const Windows& windows, const float* dy, const float* choices,
                                 float* dx) const = 0;

  virtual float sum_of_squares(Index count, const float* values) const = 0;
  /// Moments that decay below the smallest normal float become 0.
  virtual void adam(Index count, const AdamStep& step, const float* gradients, float* values, float* means,
                    float* squares) const = 0;

 protected:
  Kernels() = default;
  ~Kernels() = default;
};

/// The kernel sets that this processor can run, the fastest first. May be empty.
std::vector<const Kernels*> available();

}  // namespace cleanfold::trainers::kernels
