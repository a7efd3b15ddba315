#pragma once

#include "trainers/feed/reader.hpp"

namespace cleanfold::trainers {

/// Writes one sample from the cache into a host batch, encoded and scaled in fp32. The values are identical
/// to those of LibTorch's subtraction and division.
class RowScaler {
 public:
  /// `mean` and `std` have one value per channel, or are empty. `clip` is as in Scaling.
  RowScaler(const Reader& reader, const std::vector<double>& mean, const std::vector<double>& std,
            const std::vector<double>& clip, bool channels_last);

  void write(int row, float* out) const;

 private:
  void write_features(int row, float* out) const;

  const Reader& reader_;
  std::size_t channels_;
  std::size_t positions_;  // per channel
  bool interleaves_;
  std::vector<float> mean_, std_, clip_;
  mutable std::vector<float> clipped_;
  std::vector<float> fill_;  // empty if the table has text columns, which the reader encodes
};

}  // namespace cleanfold::trainers
