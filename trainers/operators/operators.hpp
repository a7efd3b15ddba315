#pragma once

#include <algorithm>
#include <memory>

#include "trainers/kernels/convolution.hpp"
#include "trainers/kernels/pooling.hpp"
#include "trainers/operators/engine.hpp"

// The layers of the built-in networks, which exported ones use too. Each runs on the engine's kernels if they
// support its input, and otherwise on LibTorch. The two paths differ only by rounding.
namespace cleanfold::trainers {

enum class Activation { none, relu };

/// A cache of a layer's execution plans, by input shape.
template <typename Plan>
class Plans {
 public:
  std::shared_ptr<Plan> get(c10::IntArrayRef shape, const auto& make) {
    const auto found =
        std::ranges::find_if(plans_, [&](const auto& entry) { return shape.equals(entry.first); });
    if (found != plans_.end()) return found->second;
    if (plans_.size() == most) plans_.erase(plans_.begin());
    return plans_.emplace_back(shape.vec(), make()).second;
  }

 private:
  static constexpr std::size_t most = 8;
  std::vector<std::pair<std::vector<std::int64_t>, std::shared_ptr<Plan>>> plans_;
};

/// A linear layer if `weight` is a matrix; else a convolution, padded to keep the size at stride 1.
struct ConvolutionOrLinear {
  at::Tensor weight;                       // channels-last
  at::Tensor bias;                         // may be undefined
  std::vector<std::int64_t> stride = {1};  // one for all axes, or one for each
  Activation activation = Activation::none;
  Plans<kernels::Convolution> plans;

  at::Tensor operator()(const kernels::Engine& engine, const at::Tensor& x);
};

inline constexpr double norm_epsilon = 1e-5;

struct BatchNorm {
  at::Tensor weight, bias, mean, variance;
  at::Tensor batches;  // undefined if the caller counts them
  Activation activation = Activation::none;
  double momentum = 0.1;
  double epsilon = norm_epsilon;

  /// `residual`, if it is defined, is added before the activation.
  at::Tensor operator()(const kernels::Engine& engine, const at::Tensor& x, const at::Tensor& residual,
                        bool learning) const;
};

/// Without running statistics. The result is channels-last.
struct InstanceNorm {
  at::Tensor weight, bias;
  Activation activation = Activation::none;
  double epsilon = norm_epsilon;

  at::Tensor operator()(const kernels::Engine& engine, const at::Tensor& x) const;
};

/// At stride 2.
struct MaxPool {
  std::int64_t kernel;
  std::int64_t padding;
  Plans<kernels::MaxPool> plans;

  at::Tensor operator()(const kernels::Engine& engine, const at::Tensor& x);
};

/// From [batch, channels, ...] to [batch, channels].
at::Tensor global_average(const kernels::Engine& engine, const at::Tensor& x);

}  // namespace cleanfold::trainers
