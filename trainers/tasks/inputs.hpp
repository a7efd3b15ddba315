#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <span>

#include "checkpoints/safetensors.hpp"
#include "datasets/cache.hpp"
#include "folds/records/run_record.hpp"

namespace cleanfold {

/// How values in their file's units become a network's input: (x - mean) / std for each channel or
/// feature. With both lists empty they are left alone, unless each sample is scaled by its own figures.
struct Scaling {
  bool per_sample = false;
  std::vector<double> mean;
  std::vector<double> std;
  CLEANFOLD_JSON_FIELDS(Scaling, per_sample, mean, std)
};

/// The key under which a fold's model.safetensors keeps its Scaling.
inline constexpr const char* scaling_key = "cleanfold.input";

/// As preprocess.normalize asks. Reads no sample but `train_rows`, and calls `beat` after each.
Scaling fit_scaling(const Recipe& recipe, const TensorFile& pretrained, const SampleCache& cache,
                    std::span<const int> train_rows, const std::function<void()>& beat);

/// Batches of scaled fp32 inputs on a device.
class Inputs {
 public:
  Inputs(const SampleCache& cache, const Scaling& scaling, c10::Device device);

  at::Tensor gather(std::span<const int> rows) const;

 private:
  const SampleCache& cache_;
  c10::Device device_;
  bool per_sample_;
  at::Tensor mean_, std_;
};

}  // namespace cleanfold
