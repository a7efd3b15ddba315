#pragma once

#include <functional>
#include <span>

#include "checkpoints/safetensors.hpp"
#include "folds/records/run_record.hpp"
#include "trainers/feed/reader.hpp"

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

/// As preprocess.normalize asks. Reads no row of the cache but `train_rows`, and calls `beat` after each.
Scaling fit_scaling(const Recipe& recipe, const TensorFile& pretrained, const Reader& reader,
                    std::span<const int> train_rows, std::vector<std::string>& notes,
                    const std::function<void()>& beat);

}  // namespace cleanfold
