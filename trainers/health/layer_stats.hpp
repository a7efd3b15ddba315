#pragma once

#include <span>

#include "records/fields.hpp"
#include "trainers/pass/operator_watch.hpp"

namespace cleanfold::trainers {

/// One layer's worst values over the sampled steps. An operator without weights counts as part of the layer
/// before it.
struct LayerStats {
  std::string layer;
  double largest_activation = 0;
  double gradient_norm = NAN;
  /// The fraction of the non-zero, loss-scaled weight gradients below fp16's smallest normal number.
  double underflow_share = NAN;
  CLEANFOLD_JSON_FIELDS(LayerStats, layer, largest_activation, gradient_norm, underflow_share)
};

struct LayerTable {
  std::vector<LayerStats> layers;  // in execution order

  /// Keeps the larger `largest_activation` for each layer.
  void merge(const LayerTable& other);

  /// The layers, each with its headroom: how many times larger its activations could be in fp16.
  Json report() const;
  /// The layer with the least headroom, and that headroom.
  Json tightest() const;

  CLEANFOLD_JSON_FIELDS(LayerTable, layers)
};

/// Per-layer statistics of one pass. They stay on the device, so that one transfer can read them all.
class LayerSample {
 public:
  /// Ignores activations that are not on `device`.
  LayerSample(LayerTable& table, c10::Device device) : table_(table), device_(device) {}

  void add_activations(const Operation& operation);
  /// Call after all add_activations(). The gradients are unscaled; `scale` is the pass's loss scale.
  void add_gradients(const Model& model, double scale);
  /// The statistics so far, as fp32 tensors on the device.
  const std::vector<at::Tensor>& figures() const { return figures_; }

  /// Takes the host values of figures(), and records the activations in the table.
  void enter(std::span<const float> values);
  /// Records the gradient statistics in the table. Call after enter(), if the gradients are finite.
  void enter_gradients() const;

 private:
  LayerTable& table_;
  c10::Device device_;
  std::vector<at::Tensor> figures_;
  std::vector<std::size_t> activated_;  // indices into the table; each has two figures
  std::vector<std::string> derived_;    // layers with a gradient; each has three figures
  std::vector<float> gradient_values_;
};

}  // namespace cleanfold::trainers
