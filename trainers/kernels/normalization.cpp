#include "trainers/kernels/normalization.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::trainers::kernels {
namespace {

// Each block is summed in fp32 while it is in the cache. The block sums are then added in fp64, in order.
constexpr Index block_rows = 256;

}  // namespace

Index Normalization::blocks() const {
  return divide_up(rows_.count, block_rows);
}

void Normalization::for_blocks(const auto& visit) const {
  engine_.share(blocks(), [&](Index begin, Index end) {
    for (Index block = begin; block < end; ++block) {
      const Index first = block * block_rows;
      visit(block, Rows{std::min(block_rows, rows_.count - first), rows_.channels}, first * rows_.channels);
    }
  });
}

Normalization::Normalization(const Engine& engine, Rows rows, const float* x, const float* mean,
                             const float* variance)
    : engine_(engine),
      rows_(rows),
      x_(x),
      fixed_(true),
      mean_(mean, mean + rows.channels),
      variance_(variance, variance + rows.channels) {}

// Deviations are taken from each block's own mean, so that a large mean loses no precision.
Normalization::Normalization(const Engine& engine, Rows rows, const float* x)
    : engine_(engine), rows_(rows), x_(x), fixed_(false), mean_(rows.channels), variance_(rows.channels) {
  const Index channels = rows.channels;
  std::vector<float> means(blocks() * channels), squares(means.size());
  for_blocks([&](Index block, Rows some, Index offset) {
    float* const mean = &means[block * channels];
    engine.kernels->add_rows(some, x + offset, mean);
    for (Index c = 0; c < channels; ++c) mean[c] /= static_cast<float>(some.count);
    engine.kernels->add_squared_deviations(some, x + offset, mean, &squares[block * channels]);
  });
  std::vector<double> mean(channels), square(channels);
  for (Index block = 0; block < blocks(); ++block) {
    const auto before = static_cast<double>(block * block_rows);
    const auto count = static_cast<double>(std::min(block_rows, rows.count - block * block_rows));
    const double share = count / (before + count);
    for (Index c = 0; c < channels; ++c) {
      const double step = means[block * channels + c] - mean[c];
      mean[c] += step * share;
      square[c] += squares[block * channels + c] + step * step * before * share;
    }
  }
  for (Index c = 0; c < channels; ++c) {
    mean_[c] = static_cast<float>(mean[c]);
    variance_[c] = static_cast<float>(square[c] / static_cast<double>(rows.count));
  }
}

void Normalization::forward(const float* weight, const float* bias, double eps, const float* residual,
                            bool relu, float* y) {
  relu_ = relu;
  had_residual_ = residual != nullptr;
  for (auto* figures : {&inverse_deviation_, &scale_, &shift_}) figures->resize(rows_.channels);
  for (Index c = 0; c < rows_.channels; ++c) {
    inverse_deviation_[c] = static_cast<float>(1 / std::sqrt(variance_[c] + eps));
    scale_[c] = inverse_deviation_[c] * weight[c];
    shift_[c] = bias[c] - mean_[c] * scale_[c];
  }
  for_blocks([&](Index, Rows some, Index offset) {
    engine_.kernels->apply(some, {scale_.data(), shift_.data(), relu}, x_ + offset,
                           had_residual_ ? residual + offset : nullptr, y + offset);
  });
}

void Normalization::backward(const float* y, const float* dy, const Gradients& gradients) const {
  const Index channels = rows_.channels;
  const auto back_at = [&](Index offset) {
    return AffineGradient{x_ + offset,
                          mean_.data(),
                          dy + offset,
                          {scale_.data(), shift_.data(), relu_},
                          had_residual_ ? y + offset : nullptr};
  };
  std::vector<float> sums(blocks() * channels), dots(sums.size());
  for_blocks([&](Index block, Rows some, Index offset) {
    engine_.kernels->add_gradient_sums(some, back_at(offset), &sums[block * channels],
                                       &dots[block * channels]);
  });
  std::vector<double> sum(channels), dot(channels);
  for (Index block = 0; block < blocks(); ++block) {
    for (Index c = 0; c < channels; ++c) {
      sum[c] += sums[block * channels + c];
      dot[c] += dots[block * channels + c];
    }
  }
  std::vector<float> level(channels), slope(channels);
  for (Index c = 0; c < channels; ++c) {
    const double inverse = inverse_deviation_[c];
    if (gradients.weight != nullptr) gradients.weight[c] += static_cast<float>(dot[c] * inverse);
    if (gradients.bias != nullptr) gradients.bias[c] += static_cast<float>(sum[c]);
    if (fixed_) continue;
    level[c] = static_cast<float>(sum[c] / static_cast<double>(rows_.count));
    slope[c] = static_cast<float>(dot[c] * inverse * inverse / static_cast<double>(rows_.count));
  }
  for_blocks([&](Index, Rows some, Index offset) {
    const auto part = [&](float* whole) { return whole != nullptr ? whole + offset : nullptr; };
    engine_.kernels->input_gradient(some, back_at(offset), level.data(), slope.data(), part(gradients.x),
                                    part(gradients.residual));
  });
}

}  // namespace cleanfold::trainers::kernels
