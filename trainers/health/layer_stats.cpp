#include "trainers/health/layer_stats.hpp"

#include <ATen/ATen.h>

#include <cmath>

namespace cleanfold::trainers {
namespace {

constexpr double fp16_largest = 65504;
constexpr double fp16_smallest_normal = 0x1p-14;
constexpr std::int64_t gradients_sampled = 16384;  // per tensor, evenly spaced

LayerStats& entry(std::vector<LayerStats>& layers, const std::string& name) {
  const auto found = std::ranges::find(layers, name, &LayerStats::layer);
  return found != layers.end() ? *found : layers.emplace_back(name);
}

}  // namespace

void LayerSample::add_activations(const Operation& operation) {
  if (operation.last_layer.empty()) return;
  std::vector<LayerStats>& layers = table_.layers;
  const auto add = [&](const std::string& layer, const at::Tensor& values) {
    if (values.device().type() != device_.type()) return;
    const LayerStats& figures = entry(layers, layer);
    activated_.push_back(&figures - layers.data());
    const auto [lowest, highest] = extremes(values);
    figures_.insert(figures_.end(), {lowest.to(at::kFloat), highest.to(at::kFloat)});
  };
  // Autocast also casts the first layer's input to half precision, so record that input too.
  const bool first = layers.size() < 2 || layers[1].layer == operation.where;
  if (first && !operation.inputs.empty()) add("input", operation.inputs.front());
  add(operation.last_layer, operation.outputs.front());
}

void LayerSample::add_gradients(const Model& model, double scale) {
  for (const auto& [name, tensor] : model.parameters()) {
    if (!tensor.grad().defined()) continue;
    const at::Tensor flat = tensor.grad().as_strided({tensor.numel()}, {1});
    const at::Tensor sample = flat.slice(0, 0, std::nullopt, (flat.numel() / gradients_sampled) | 1).abs();
    const at::Tensor non_zero = sample.sign();
    derived_.push_back(owner_of(name).empty() ? name : owner_of(name));
    figures_.insert(figures_.end(),
                    {flat.dot(flat), non_zero.sum(), non_zero.dot(sample.lt_(fp16_smallest_normal / scale))});
  }
}

void LayerSample::enter(std::span<const float> values) {
  for (const std::size_t place : activated_) {
    double& largest = table_.layers[place].largest_activation;
    if (std::isfinite(values[0]) && std::isfinite(values[1]))
      largest = std::max<double>({largest, -values[0], values[1]});
    values = values.subspan(2);
  }
  gradient_values_.assign(values.begin(), values.end());
}

void LayerSample::enter_gradients() const {
  std::map<std::string, std::array<float, 3>> totals;
  for (std::size_t i = 0; i < gradient_values_.size(); ++i)
    totals[derived_[i / 3]][i % 3] += gradient_values_[i];
  for (const auto& [name, total] : totals) {
    LayerStats& figures = entry(table_.layers, name);
    figures.gradient_norm = std::fmax(figures.gradient_norm, std::sqrt(total[0]));
    figures.underflow_share = std::fmax(figures.underflow_share, total[2] / total[1]);
  }
}

void LayerTable::merge(const LayerTable& other) {
  for (const LayerStats& figures : other.layers) {
    double& largest = entry(layers, figures.layer).largest_activation;
    largest = std::max(largest, figures.largest_activation);
  }
}

Json LayerTable::report() const {
  Json rows = Json::array();
  for (const LayerStats& figures : layers) {
    rows.emplace_back(figures)["fp16_headroom"] = fp16_largest / figures.largest_activation;
  }
  return rows;
}

Json LayerTable::tightest() const {
  const auto worst = std::ranges::max_element(layers, {}, &LayerStats::largest_activation);
  if (worst == layers.end()) return nullptr;
  return {{"layer", worst->layer}, {"headroom", fp16_largest / worst->largest_activation}};
}

}  // namespace cleanfold::trainers
