#pragma once

#include <functional>
#include <span>

#include "checkpoints/provenance.hpp"
#include "checkpoints/safetensors.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "records/run_record.hpp"
#include "trainers/feed/reader.hpp"

namespace cleanfold::trainers {

/// Input normalisation: (x - mean) / std for each channel or feature, where x is in its file's units. If both
/// lists are empty, x is unchanged, unless each sample is normalised by its own statistics.
struct Scaling {
  bool per_sample = false;
  std::vector<double> mean;
  std::vector<double> std;
  std::vector<double> clip;       // if x is clipped first: min and max, for all channels or for each
  std::vector<int> own_channels;  // channels that are then normalised by each sample's own statistics
  bool of_foreground = false;     // some statistics are those of the masks' foreground

  friend void to_json(Json& json, const Scaling& scaling);
  friend void from_json(const Json& json, Scaling& scaling);
};

/// Whether extreme pixels are clipped when data is scaled for pretrained weights. Run format 1 kept them.
enum class Outliers { clipped, kept };

/// By the mean and the standard deviation of `rows`. One-hot inputs stay as they are.
Scaling standardization(const Reader& reader, std::span<const int> rows,
                        const std::function<void()>& heartbeat);

/// Fits the scaling that preprocess.normalize selects. Reads only `train_rows`, calling `heartbeat` after
/// each.
Scaling fit_scaling(const records::Recipe& recipe, const checkpoints::TensorFile& pretrained,
                    Outliers outliers, const Reader& reader, const datasets::MaskCache* masks,
                    std::span<const int> train_rows, std::vector<std::string>& notes,
                    const std::function<void()>& heartbeat);

}  // namespace cleanfold::trainers
