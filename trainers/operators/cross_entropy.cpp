// One fused loop. For a small network, the twenty LibTorch operators would take longer than its layers.

#include "trainers/operators/cross_entropy.hpp"

#include <ATen/ATen.h>

#include <cmath>

#include "trainers/operators/binding.hpp"

namespace cleanfold::trainers {
namespace {

at::Tensor in_one_loop(const at::Tensor& logits, const at::Tensor& classes, const at::Tensor& coefficients,
                       double weight) {
  const std::int64_t width = logits.size(1);
  std::vector<float> slopes(logits.numel());
  double sum = 0;
  for (std::int64_t sample = 0; sample < logits.size(0); ++sample) {
    const std::int64_t label = classes.const_data_ptr<std::int64_t>()[sample];
    TORCH_CHECK(label >= 0 && label < width, "no class ", label);
    const std::span row(floats_of(logits) + sample * width, width);
    const float* const wanted = floats_of(coefficients) + label * width;
    float* const slope = &slopes[sample * width];
    const float largest = std::ranges::max(row);
    float total = 0;
    for (std::int64_t c = 0; c < width; ++c) total += slope[c] = std::exp(row[c] - largest);
    const float log_total = std::log(total);
    float all_wanted = 0;
    for (std::int64_t c = 0; c < width; ++c) {
      if (wanted[c] != 0) sum += wanted[c] * (row[c] - largest - log_total);
      all_wanted += wanted[c];
    }
    for (std::int64_t c = 0; c < width; ++c) slope[c] = wanted[c] - slope[c] / total * all_wanted;
  }
  at::Tensor loss = scalar(sum / weight);
  attach_backward("CrossEntropyBackward", loss, {logits},
                  [slopes = std::move(slopes), weight](const at::Tensor& gradient, GradientBuffers& sinks) {
                    const auto factor = static_cast<float>(*floats_of(gradient) / weight);
                    std::ranges::transform(slopes, sinks.to_fill(0),
                                           [=](float slope) { return slope * factor; });
                  });
  return loss;
}

bool is_plain(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes) {
  return suits(engine, logits) && logits.dim() == 2 && classes.is_contiguous() &&
         classes.numel() == logits.size(0);
}

}  // namespace

at::Tensor mean_over_positions(const at::Tensor& values) {
  return values.dim() > 2 ? values.flatten(2).mean(2) : values;
}

at::Tensor cross_entropy(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes,
                         const at::Tensor& coefficients, double weight) {
  return record_as_operator("aten::cross_entropy_loss", {logits}, [&] {
    if (is_plain(engine, logits, classes) && logits.size(1) == coefficients.size(1))
      return in_one_loop(dense(logits), classes, coefficients, weight);
    // Not nll_loss, which has no deterministic CUDA kernel for logits with further axes.
    const at::Tensor rows = coefficients.index_select(0, classes);
    return (mean_over_positions(logits.log_softmax(1)).masked_fill(rows == 0, 0) * rows).sum() / weight;
  });
}

at::Tensor count_hits(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes) {
  if (!is_plain(engine, logits, classes))
    return mean_over_positions(logits).argmax(1).eq(classes).sum(logits.scalar_type());
  const at::Tensor rows = dense(logits);
  int hits = 0;
  for (std::int64_t sample = 0; sample < rows.size(0); ++sample) {
    const std::span row(floats_of(rows) + sample * rows.size(1), rows.size(1));
    if (std::ranges::max_element(row) - row.begin() == classes.const_data_ptr<std::int64_t>()[sample]) ++hits;
  }
  return scalar(hits);
}

}  // namespace cleanfold::trainers
