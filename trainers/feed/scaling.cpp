#include "trainers/feed/scaling.hpp"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "trainers/feed/foreground_scaling.hpp"
#include "trainers/feed/outliers.hpp"

namespace cleanfold::trainers {
namespace {

constexpr Interval no_fences{-HUGE_VAL, HUGE_VAL};

struct Statistics {
  Scaling scaling;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
};

// Values beyond the fences are clipped for the mean and the standard deviation, and are left out of `lowest`
// and `highest`.
Statistics measure(const Reader& reader, std::span<const int> rows, const std::function<void()>& heartbeat,
                   Interval fences = no_fences) {
  const auto channels = static_cast<std::size_t>(reader.shape()[0]);
  double count = 0;
  // Sums are taken relative to the channel's first value. This avoids cancellation when the mean is far
  // larger than the standard deviation.
  std::vector<double> origin(channels), sum(channels), squares(channels);
  Statistics found;
  for (const int& row : rows) {
    const std::span<const float> values = reader.read(row);
    const std::size_t plane = values.size() / channels;
    count += static_cast<double>(plane);
    for (std::size_t channel = 0; channel < channels; ++channel) {
      if (&row == rows.data())
        origin[channel] = std::clamp<double>(values[channel * plane], fences.low, fences.high);
      for (const double stored : values.subspan(channel * plane, plane)) {
        const double value = std::clamp(stored, fences.low, fences.high);
        sum[channel] += value - origin[channel];
        squares[channel] += (value - origin[channel]) * (value - origin[channel]);
        if (value != stored) continue;
        found.lowest = std::min(found.lowest, value);
        found.highest = std::max(found.highest, value);
      }
    }
    heartbeat();
  }
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const double offset = sum[channel] / count;
    const double deviation = std::sqrt(std::max(0.0, squares[channel] / count - offset * offset));
    found.scaling.mean.push_back(origin[channel] + offset);
    found.scaling.std.push_back(deviation > 1e-30 ? deviation : 1);
  }
  if (std::isfinite(fences.low)) found.scaling.clip = {fences.low, fences.high};
  return found;
}

// Adapts the statistics as the first convolution's filters are adapted: a single channel gets the average,
// and more channels repeat the source's channels cyclically.
Scaling for_channels(const Scaling& source, std::size_t channels) {
  const auto adapt = [&](const std::vector<double>& values) {
    if (values.empty()) return values;
    if (channels == 1)
      return std::vector{std::reduce(values.begin(), values.end()) / static_cast<double>(values.size())};
    std::vector<double> adapted(channels);
    for (std::size_t i = 0; i < channels; ++i) adapted[i] = values[i % values.size()];
    return adapted;
  };
  if (!source.own_channels.empty() || source.clip.size() > 2)
    return source.mean.size() == channels ? source : Scaling{.per_sample = true};
  return {source.per_sample, adapt(source.mean), adapt(source.std), source.clip, {}, source.of_foreground};
}

// Published statistics are for pixel values from 0 to 1.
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

// The bounds are loose: Hounsfield units or 16-bit images, compared with 8-bit photographs, far exceed them.
bool have_like_units(const Scaling& stored, const Scaling& found) {
  for (std::size_t i = 0; i < stored.mean.size(); ++i) {
    if (std::ranges::count(stored.own_channels, i) > 0) continue;
    const double spread = found.std[i] / stored.std[i];
    if (stored.of_foreground && spread >= 0.05) continue;  // whole samples vary more, around another mean
    if (std::abs(found.mean[i] - stored.mean[i]) > 3 * stored.std[i] || spread > 4 || spread < 0.05)
      return false;
  }
  return true;
}

// One-hot inputs stay 0 or 1: dividing by a rare category's small standard deviation would make them huge.
Scaling without_categories(Scaling scaling, const std::vector<CodedColumn>& columns) {
  std::size_t input = 0;
  for (const CodedColumn& column : columns) {
    if (column.categories.empty()) ++input;
    for (std::size_t i = 0; i < column.categories.size(); ++i, ++input)
      std::tie(scaling.mean[input], scaling.std[input]) = std::pair(0, 1);
  }
  return scaling;
}

Scaling by_channel(Scaling measured, const std::vector<std::string>& modes) {
  for (std::size_t channel = 0; channel < modes.size(); ++channel) {
    if (modes[channel] == "sample" || modes[channel] == "none")
      std::tie(measured.mean[channel], measured.std[channel]) = std::pair(0, 1);
    if (modes[channel] == "sample") measured.own_channels.push_back(static_cast<int>(channel));
  }
  return measured;
}

// A channel whose foreground has one value keeps the `measured` statistics, as clipping would leave nothing.
Scaling with_foreground(Scaling measured, const settings::PerChannel<std::string>& modes,
                        const std::vector<ForegroundValues>& foreground) {
  measured.of_foreground = !foreground.empty();
  for (std::size_t channel = 0; channel < foreground.size(); ++channel) {
    const ForegroundValues& values = foreground[channel];
    const bool applies = modes.of(channel) == "foreground" && values.low < values.high;
    measured.clip.insert(measured.clip.end(),
                         {applies ? values.low : -FLT_MAX, applies ? values.high : FLT_MAX});
    if (applies)
      std::tie(measured.mean[channel], measured.std[channel]) = std::pair(values.mean, values.deviation);
  }
  return measured;
}

// A channel without an intensity window has no known range, so it keeps the `measured` statistics.
Scaling within_windows(Scaling measured, const Scaling& published,
                       const std::vector<std::vector<double>>& windows) {
  for (std::size_t channel = 0; channel < windows.size(); ++channel) {
    const std::vector<double>& window = windows[channel];
    if (window.empty()) continue;
    measured.mean[channel] = window[0] + published.mean[channel] * (window[1] - window[0]);
    measured.std[channel] = published.std[channel] * (window[1] - window[0]);
  }
  return measured;
}

}  // namespace

void to_json(Json& json, const Scaling& scaling) {
  json = {{"per_sample", scaling.per_sample}, {"mean", scaling.mean}, {"std", scaling.std}};
  if (!scaling.clip.empty()) json["clip"] = scaling.clip;
  if (!scaling.own_channels.empty()) json["own_channels"] = scaling.own_channels;
  if (scaling.of_foreground) json["of_foreground"] = true;
}

void from_json(const Json& json, Scaling& scaling) {
  const auto numbers = [&](const char* key) { return json.value(key, std::vector<double>()); };
  scaling = {json.value("per_sample", false),
             numbers("mean"),
             numbers("std"),
             numbers("clip"),
             json.value("own_channels", std::vector<int>()),
             json.value("of_foreground", false)};
}

Scaling standardization(const Reader& reader, std::span<const int> rows,
                        const std::function<void()>& heartbeat) {
  return without_categories(measure(reader, rows, heartbeat).scaling, reader.columns());
}

Scaling fit_scaling(const records::Recipe& recipe, const checkpoints::TensorFile& pretrained,
                    Outliers outliers, const Reader& reader, const datasets::MaskCache* masks,
                    std::span<const int> train_rows, std::vector<std::string>& notes,
                    const std::function<void()>& heartbeat) {
  const auto& [mode, modes] = recipe.settings.preprocess.normalize;
  if (mode == "foreground" || std::ranges::count(modes, "foreground") > 0) {
    return with_foreground(by_channel(measure(reader, train_rows, heartbeat).scaling, modes),
                           recipe.settings.preprocess.normalize,
                           measure_foreground(reader, *masks, train_rows, heartbeat));
  }
  if (!modes.empty()) return by_channel(measure(reader, train_rows, heartbeat).scaling, modes);
  const auto channels = static_cast<std::size_t>(reader.shape()[0]);
  if (mode == "none" || mode == "sample") return {mode == "sample"};
  if (mode == "train") return standardization(reader, train_rows, heartbeat);

  // Only 8-bit images have a known range: 16-bit files often use 12 bits, and floats can have any range.
  const auto& [window, windows] = recipe.settings.preprocess.window;
  const bool bounded = !window.empty() || !windows.empty() || reader.cache().layout().full_scale == 255;
  const bool fenced = outliers == Outliers::clipped && !bounded && reader.shape().size() >= 3;
  const Interval fences = fenced ? outlier_fences(reader, train_rows, heartbeat) : no_fences;

  if (mode == "pretrained" && pretrained.metadata.contains(checkpoints::scaling_key)) {
    Scaling stored = for_channels(
        parse_json(pretrained.metadata.at(checkpoints::scaling_key), recipe.weights.string()), channels);
    const auto first_rows = train_rows.first(std::min<std::size_t>(train_rows.size(), 256));
    const auto fits = [&](Interval bounds) {
      return have_like_units(stored, measure(reader, first_rows, heartbeat, bounds).scaling);
    };
    // The stored statistics may have been measured with outliers or without.
    if (!reader.columns().empty() || fits(fences) || (fenced && fits(no_fences))) return stored;
    notes.emplace_back(
        "the pretrained weights' statistics are for data in other units, so the training part's are used");
    return measure(reader, train_rows, heartbeat, fences).scaling;
  }

  Scaling scaling =
      for_channels(published_statistics(mode == "pretrained" ? recipe.weights_config : Json()), channels);
  if (!windows.empty())
    return within_windows(measure(reader, train_rows, heartbeat).scaling, scaling, windows);
  double black = 0;
  double white = reader.cache().layout().full_scale;
  std::vector<double> clip;
  if (!window.empty()) {
    std::tie(black, white) = std::pair(window[0], window[1]);
  } else if (!bounded) {
    const Statistics found = measure(reader, train_rows, heartbeat, fences);
    if (found.lowest < 0 || found.highest > 1 || (fenced && white > 1))
      std::tie(black, white) = std::pair(found.lowest, found.highest);
    if (white <= black) white = black + 1;
    if (std::isfinite(fences.low)) clip = {std::min(fences.low, black), std::max(fences.high, white)};
  }
  for (double& mean : scaling.mean) mean = black + mean * (white - black);
  for (double& deviation : scaling.std) deviation *= white - black;
  scaling.clip = clip;
  return scaling;
}

}  // namespace cleanfold::trainers
