#pragma once

#include <immintrin.h>

#include "trainers/kernels/kernels.hpp"

// The only code that differs between instruction sets. Code in this folder must not emit any function outside
// its own namespace, such as an inline function of the standard library: the linker could pick that copy for
// callers on a processor that cannot run it.
namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {

#ifdef __AVX512F__

using Vector = __m512;
inline constexpr const char* set_name = "AVX-512";
inline constexpr int width = 16;
inline constexpr int most_vectors = 4;  // per row of a register tile

inline Vector splat(float value) {
  return _mm512_set1_ps(value);
}
inline Vector load(const float* from) {
  return _mm512_loadu_ps(from);
}
inline void store(float* to, Vector values) {
  _mm512_storeu_ps(to, values);
}
inline Vector fma(Vector a, Vector b, Vector c) {
  return _mm512_fmadd_ps(a, b, c);
}
inline Vector root(Vector values) {
  return _mm512_maskz_sqrt_ps(0xffff, values);
}
/// Interleaves the first halves (zip_low) or the second halves (zip_high) of two vectors.
inline Vector zip_low(Vector a, Vector b) {
  return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
inline Vector zip_high(Vector a, Vector b) {
  return __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

/// Masked access to the first `count` lanes, at most `width`. Other lanes load as 0 and touch no memory.
class Lanes {
 public:
  explicit Lanes(Index count) : mask_(count >= width ? 0xffff : (1U << count) - 1) {}
  Vector load(const float* from) const { return _mm512_maskz_loadu_ps(mask_, from); }
  void store(float* to, Vector values) const { _mm512_mask_storeu_ps(to, mask_, values); }

 private:
  __mmask16 mask_;
};

#else

using Vector = __m256;
inline constexpr const char* set_name = "AVX2";
inline constexpr int width = 8;
inline constexpr int most_vectors = 2;

inline Vector splat(float value) {
  return _mm256_set1_ps(value);
}
inline Vector load(const float* from) {
  return _mm256_loadu_ps(from);
}
inline void store(float* to, Vector values) {
  _mm256_storeu_ps(to, values);
}
inline Vector fma(Vector a, Vector b, Vector c) {
  return _mm256_fmadd_ps(a, b, c);
}
inline Vector root(Vector values) {
  return _mm256_sqrt_ps(values);
}
inline Vector zip_low(Vector a, Vector b) {
  return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
}
inline Vector zip_high(Vector a, Vector b) {
  return __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
}

class Lanes {
 public:
  explicit Lanes(Index count)
      : mask_(_mm256_cmpgt_epi32(_mm256_set1_epi32(count >= width ? width : static_cast<int>(count)),
                                 _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))) {}
  Vector load(const float* from) const { return _mm256_maskload_ps(from, mask_); }
  void store(float* to, Vector values) const { _mm256_maskstore_ps(to, mask_, values); }

 private:
  __m256i mask_;
};

#endif

/// Like Lanes, but unmasked, because masked access is slow on some processors.
struct AllLanes {
  static Vector load(const float* from) { return CLEANFOLD_SIMD::load(from); }
  static void store(float* to, Vector values) { CLEANFOLD_SIMD::store(to, values); }
};

/// Calls `visit(offset, lanes)` for each vector of `count` floats.
[[gnu::always_inline]] inline void for_vectors(Index count, const auto& visit) {
  Index offset = 0;
  for (; offset + width <= count; offset += width) visit(offset, AllLanes());
  if (offset < count) visit(offset, Lanes(count - offset));
}

/// Propagates NaN.
inline Vector relu(Vector values) {
  return values < Vector{} ? Vector{} : values;
}
inline Vector through_relu(Vector output, Vector gradient) {
  return output <= Vector{} ? Vector{} : gradient;
}

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
