#pragma once

#include <span>

#include "records/fields.hpp"
#include "trainers/pass/operator_watch.hpp"

namespace cleanfold {

/// The worst that the sampled steps showed of one layer. Operators without weights count for the layer
/// before them.
struct LayerFigures {
  std::string layer;
  double largest_activation = 0;
  double gradient_norm = NAN;
  /// Of its non-zero weight gradients, as scaled, those below fp16's smallest normal number.
  double underflow_share = NAN;
  CLEANFOLD_JSON_FIELDS(LayerFigures, layer, largest_activation, gradient_norm, underflow_share)
};

struct LayerTable {
  std::vector<LayerFigures> layers;  // in the order that they run

  /// Takes the larger of each layer's activations.
  void merge(const LayerTable& other);

  /// The layers, each with its headroom: how many times larger its activations could be in fp16.
  Json report() const;
  /// The layer with the least headroom, and that headroom.
  Json tightest() const;

  CLEANFOLD_JSON_FIELDS(LayerTable, layers)
};

/// What one pass shows of the layers. Its figures stay on the device, so that they can be read all at once.
class LayerSample {
 public:
  /// What a model computes elsewhere than on `device` is left out.
  LayerSample(LayerTable& table, c10::Device device) : table_(table), device_(device) {}

  void add_activations(const Operation& operation);
  /// After all activations. The gradients are unscaled; `scale` is what they were computed at.
  void add_gradients(const Model& model, double scale);
  /// In fp32.
  const std::vector<at::Tensor>& figures() const { return figures_; }

  /// Takes the values of figures(), and enters the activations into the table.
  void enter(std::span<const float> values);
  /// After enter(), if the gradients are finite.
  void enter_gradients() const;

 private:
  LayerTable& table_;
  c10::Device device_;
  std::vector<at::Tensor> figures_;
  std::vector<std::size_t> activated_;  // places in the table, with two figures each
  std::vector<std::string> derived_;    // layers, with three each
  std::vector<float> gradient_values_;
};

}  // namespace cleanfold
