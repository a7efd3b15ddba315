#pragma once

#include "folds/records/fields.hpp"
#include "trainers/health/operator_watch.hpp"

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

  void add_activations(const Operation& operation);
  /// The gradients are finite and unscaled; `scale` is what they were computed at.
  void add_gradients(const Model& model, double scale);

  /// The layers, each with its headroom: how many times larger its activations could be in fp16.
  Json report() const;
  /// The layer with the least headroom, and that headroom.
  Json tightest() const;

  CLEANFOLD_JSON_FIELDS(LayerTable, layers)
};

}  // namespace cleanfold
