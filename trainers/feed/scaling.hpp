#pragma once

#include <functional>
#include <span>

#include "checkpoints/provenance.hpp"
#include "checkpoints/safetensors.hpp"
#include "records/run_record.hpp"
#include "trainers/feed/reader.hpp"

namespace cleanfold {

/// How values in their file's units become a network's input: (x - mean) / std for each channel or
/// feature. With both lists empty they are left alone, unless each sample is scaled by its own figures.
struct Scaling {
  bool per_sample = false;
  std::vector<double> mean;
  std::vector<double> std;
  std::vector<double> clip;       // the lowest and the highest x, if it is clipped first
  std::vector<int> own_channels;  // each of these is then scaled by its own figures in each sample

  friend void to_json(Json& json, const Scaling& scaling);
  friend void from_json(const Json& json, Scaling& scaling);
};

/// What becomes of extreme pixels when data is scaled for pretrained weights. Format 1 kept them.
enum class Outliers { clipped, kept };

/// As preprocess.normalize asks. Reads no row of the cache but `train_rows`, and calls `beat` after each.
Scaling fit_scaling(const Recipe& recipe, const TensorFile& pretrained, Outliers outliers,
                    const Reader& reader, std::span<const int> train_rows, std::vector<std::string>& notes,
                    const std::function<void()>& beat);

}  // namespace cleanfold
