#include "trainers/feed/row_scaler.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::trainers {

RowScaler::RowScaler(const Reader& reader, const std::vector<double>& mean, const std::vector<double>& std,
                     const std::vector<double>& clip, bool channels_last)
    : reader_(reader),
      channels_(reader.shape()[0]),
      positions_(datasets::elements_in(reader.shape()) / channels_),
      interleaves_(channels_last && channels_ > 1),
      mean_(mean.begin(), mean.end()),
      std_(std.begin(), std.end()),
      clip_(clip.begin(), clip.end()) {
  mean_.resize(channels_, 0);
  std_.resize(channels_, 1);
  const std::vector<CodedColumn>& columns = reader.columns();
  if (std::ranges::any_of(columns, [](const CodedColumn& column) { return !column.categories.empty(); }))
    return;
  for (const CodedColumn& column : columns) fill_.push_back(static_cast<float>(column.fill));
  fill_.resize(channels_);
}

void RowScaler::write_features(int row, float* out) const {
  if (fill_.empty()) {
    std::ranges::copy(reader_.read(row), out);
  } else {
    reader_.cache().read_row(row, out);
    for (std::size_t i = 0; i < channels_; ++i) {
      const float fill = fill_[i];  // an unconditional load lets the loop be vectorised
      out[i] = std::isnan(out[i]) ? fill : out[i];
    }
  }
  for (std::size_t i = 0; i < channels_; ++i) out[i] = (out[i] - mean_[i]) / std_[i];
}

void RowScaler::write(int row, float* out) const {
  if (positions_ == 1 && clip_.empty()) return write_features(row, out);
  const std::span<const float> values = reader_.read(row);
  const float* in = values.data();
  if (!clip_.empty()) {
    clipped_.resize(values.size());
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      const float* const bounds = &clip_[2 * channel % clip_.size()];
      std::ranges::transform(
          values.subspan(channel * positions_, positions_), &clipped_[channel * positions_],
          [low = bounds[0], high = bounds[1]](float value) { return std::min(std::max(value, low), high); });
    }
    in = clipped_.data();
  }
  for (std::size_t channel = 0; channel < channels_; ++channel, in += positions_) {
    const float mean = mean_[channel];
    const float deviation = std_[channel];
    if (interleaves_) {
      for (std::size_t i = 0; i < positions_; ++i) out[i * channels_ + channel] = (in[i] - mean) / deviation;
    } else {
      for (std::size_t i = 0; i < positions_; ++i) out[channel * positions_ + i] = (in[i] - mean) / deviation;
    }
  }
}

}  // namespace cleanfold::trainers
