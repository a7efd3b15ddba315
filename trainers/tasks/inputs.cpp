#include "trainers/tasks/inputs.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <cstring>
#include <numeric>

namespace cleanfold {
namespace {

struct Statistics {
  Scaling scaling;
  double lowest = INFINITY;
  double highest = -INFINITY;
};

Statistics measure(const SampleCache& cache, std::span<const int> rows, const std::function<void()>& beat) {
  const auto channels = static_cast<std::size_t>(cache.layout().shape[0]);
  const std::size_t plane = cache.layout().elements() / channels;
  std::vector<float> values(cache.layout().elements());
  // Sums around a value of the channel do not cancel when its mean is far larger than its deviation.
  std::vector<double> origin(channels), sum(channels), squares(channels);
  Statistics found;
  for (const int& row : rows) {
    cache.read_row(row, values.data());
    for (std::size_t channel = 0; channel < channels; ++channel) {
      if (&row == rows.data()) origin[channel] = values[channel * plane];
      for (const double value : std::span(values).subspan(channel * plane, plane)) {
        sum[channel] += value - origin[channel];
        squares[channel] += (value - origin[channel]) * (value - origin[channel]);
        found.lowest = std::min(found.lowest, value);
        found.highest = std::max(found.highest, value);
      }
    }
    beat();
  }
  const auto count = static_cast<double>(rows.size() * plane);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const double offset = sum[channel] / count;
    const double deviation = std::sqrt(std::max(0.0, squares[channel] / count - offset * offset));
    found.scaling.mean.push_back(origin[channel] + offset);
    found.scaling.std.push_back(deviation > 1e-30 ? deviation : 1);
  }
  return found;
}

// The same choices as for the first convolution: one channel stands for all, more take turns.
Scaling for_channels(const Scaling& source, std::size_t channels) {
  const auto adapt = [&](const std::vector<double>& values) {
    if (values.empty()) return values;
    if (channels == 1)
      return std::vector{std::reduce(values.begin(), values.end()) / static_cast<double>(values.size())};
    std::vector<double> adapted(channels);
    for (std::size_t i = 0; i < channels; ++i) adapted[i] = values[i % values.size()];
    return adapted;
  };
  return {source.per_sample, adapt(source.mean), adapt(source.std)};
}

// Published statistics are for images that run from 0 to 1.
Scaling published_statistics(const Json& config) {
  Scaling scaling{false, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
  const Json& section = config.contains("pretrained_cfg") ? config.at("pretrained_cfg") : config;
  const auto numbers = [&](const char* key) {
    return section.contains(key) && section.at(key).is_array() && !section.at(key).empty() &&
           std::ranges::all_of(section.at(key), &Json::is_number);
  };
  if (numbers("mean") && numbers("std")) scaling = {false, section.at("mean"), section.at("std")};
  return scaling;
}

at::ScalarType scalar_type(ElementType type) {
  constexpr std::array types = {at::kByte, at::kShort, at::kUInt16, at::kFloat};
  return types.at(static_cast<std::size_t>(type));
}

}  // namespace

Scaling fit_scaling(const Recipe& recipe, const TensorFile& pretrained, const SampleCache& cache,
                    std::span<const int> train_rows, const std::function<void()>& beat) {
  const std::string& mode = recipe.settings.preprocess.normalize;
  const auto channels = static_cast<std::size_t>(cache.layout().shape[0]);
  if (mode == "none" || mode == "sample") return {mode == "sample"};
  if (mode == "train") return measure(cache, train_rows, beat).scaling;
  if (mode == "pretrained" && pretrained.metadata.contains(scaling_key)) {
    return for_channels(parse_json(pretrained.metadata.at(scaling_key), recipe.weights.string()), channels);
  }

  // Only 8-bit images say where black and white are: 16-bit files often use 12 bits, and floats any range.
  double black = 0;
  double white = cache.layout().full_scale;
  if (const std::vector<double>& window = recipe.settings.preprocess.window; !window.empty()) {
    std::tie(black, white) = std::pair(window[0], window[1]);
  } else if (white != 255) {
    const Statistics found = measure(cache, train_rows, beat);
    if (found.lowest < 0 || found.highest > 1)
      std::tie(black, white) = std::pair(found.lowest, found.highest);
    if (white <= black) white = black + 1;
  }
  Scaling scaling =
      for_channels(published_statistics(mode == "pretrained" ? recipe.weights_config : Json()), channels);
  for (double& mean : scaling.mean) mean = black + mean * (white - black);
  for (double& deviation : scaling.std) deviation *= white - black;
  return scaling;
}

Inputs::Inputs(const SampleCache& cache, const Scaling& scaling, c10::Device device)
    : cache_(cache), device_(device), per_sample_(scaling.per_sample) {
  if (scaling.mean.empty()) return;
  std::vector<std::int64_t> shape(cache.layout().shape.size(), 1);
  shape[0] = -1;
  mean_ = at::tensor(scaling.mean, at::kDouble).to(device, at::kFloat).view(shape);
  std_ = at::tensor(scaling.std, at::kDouble).to(device, at::kFloat).view(shape);
}

at::Tensor Inputs::gather(std::span<const int> rows) const {
  const SampleLayout& layout = cache_.layout();
  std::vector<std::int64_t> shape = layout.shape;
  shape.insert(shape.begin(), std::ssize(rows));
  // Samples cross to a GPU in their narrow type, from pinned memory, while the host goes on.
  const at::Tensor staged =
      at::empty(shape, at::dtype(scalar_type(layout.type)).pinned_memory(device_.is_cuda()));
  auto* out = static_cast<char*>(staged.mutable_data_ptr());
  for (const int row : rows) out += cache_.row(row).copy(out, layout.bytes());

  at::Tensor batch = staged.to(device_, staged.scalar_type(), /*non_blocking=*/true).to(at::kFloat);
  if (mean_.defined()) batch.sub_(mean_).div_(std_);
  if (per_sample_) {
    const at::Tensor flat = batch.view({shape[0], -1});
    const auto [deviation, mean] = at::std_mean(flat, 1, /*unbiased=*/false, /*keepdim=*/true);
    flat.sub_(mean).div_(deviation.masked_fill(deviation == 0, 1));
  }
  return batch;
}

}  // namespace cleanfold
