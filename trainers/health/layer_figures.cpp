#include "trainers/health/layer_figures.hpp"

#include <ATen/ATen.h>

#include <cmath>

namespace cleanfold {
namespace {

constexpr double fp16_largest = 65504;
constexpr double fp16_smallest_normal = 0x1p-14;
constexpr std::int64_t gradients_sampled = 16384;  // of each tensor, evenly spaced

LayerFigures& entry(std::vector<LayerFigures>& layers, const std::string& name) {
  const auto found = std::ranges::find(layers, name, &LayerFigures::layer);
  return found != layers.end() ? *found : layers.emplace_back(name);
}

}  // namespace

void LayerTable::add_activations(const Operation& operation) {
  if (operation.last_layer.empty()) return;
  const auto add = [&](const std::string& layer, const at::Tensor& values) {
    double& largest = entry(layers, layer).largest_activation;
    if (const double found = largest_magnitude(values); std::isfinite(found))
      largest = std::max(largest, found);
  };
  // Autocast narrows the first layer's input too.
  const bool first = layers.size() < 2 || layers[1].layer == operation.where;
  if (first && !operation.inputs.empty()) add("input", operation.inputs.front());
  add(operation.last_layer, operation.outputs.front());
}

void LayerTable::add_gradients(const Model& model, double scale) {
  std::map<std::string, std::vector<at::Tensor>> measured;
  for (const auto& [name, tensor] : model.parameters()) {
    if (!tensor.grad().defined()) continue;
    const at::Tensor flat = tensor.grad().as_strided({tensor.numel()}, {1});
    const at::Tensor sample = flat.slice(0, 0, std::nullopt, (flat.numel() / gradients_sampled) | 1).abs();
    const at::Tensor non_zero = sample > 0;
    measured[owner_of(name).empty() ? name : owner_of(name)].push_back(
        at::stack({flat.dot(flat), non_zero.sum(at::kFloat),
                   (non_zero & (sample < fp16_smallest_normal / scale)).sum(at::kFloat)}));
  }
  for (const auto& [name, rows] : measured) {
    const at::Tensor totals = at::stack(rows).sum(0).cpu();
    const float* total = totals.const_data_ptr<float>();
    LayerFigures& figures = entry(layers, name);
    figures.gradient_norm = std::fmax(figures.gradient_norm, std::sqrt(total[0]));
    figures.underflow_share = std::fmax(figures.underflow_share, total[2] / total[1]);
  }
}

Json LayerTable::report() const {
  Json rows = Json::array();
  for (const LayerFigures& figures : layers) {
    rows.emplace_back(figures)["fp16_headroom"] = fp16_largest / figures.largest_activation;
  }
  return rows;
}

Json LayerTable::tightest() const {
  const auto worst = std::ranges::max_element(layers, {}, &LayerFigures::largest_activation);
  if (worst == layers.end()) return nullptr;
  return {{"layer", worst->layer}, {"headroom", fp16_largest / worst->largest_activation}};
}

}  // namespace cleanfold
