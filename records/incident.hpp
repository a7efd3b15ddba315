#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace cleanfold::records {

enum class IncidentKind {
  scaler_overflow,
  forward_overflow,
  forward_nan,
  backward_nan,
  divergence,
  scale_collapse,
  probabilities_as_logits,
  device_mismatch,
};

std::string name_of(IncidentKind kind);

/// "in layer1.0.conv1", "after layer1.0.conv1".
std::string place_of(const std::string& where);
/// Six significant digits. NaN has no sign.
std::string format_figure(double value);

/// A numeric problem in a fold's training, as result.json lists it.
struct Incident {
  IncidentKind kind = IncidentKind::scaler_overflow;
  std::int64_t step = 0;
  std::int64_t count = 1;
  std::string where;  // the layer
  std::string op;
  std::string detail;                 // what was seen
  std::string advice;                 // names the setting to change
  std::vector<std::string> samples;   // the ids of the batch
  std::vector<std::string> suspects;  // the ids of the samples with the first bad value
  Json more = Json::object();         // keys that only some kinds have

  /// Whether CLEANFOLD_INJECT_DEVICE_FAULT caused it.
  bool is_injected() const { return more.contains("injected"); }
  /// Whether a snapshot of the step is saved in the fold's incidents/.
  bool is_saved() const { return more.contains("saved"); }
  /// The steps of the incident. For loss scaler overflows, only the first 100.
  std::vector<std::int64_t> steps() const { return more.value("steps", std::vector(1, step)); }

  /// "forward_overflow at step 12 in layer1.0.conv1 (aten::conv2d): DETAIL. ADVICE"
  std::string describe() const;

  friend void to_json(Json& json, const Incident& incident);
  friend void from_json(const Json& json, Incident& incident);
};

}  // namespace cleanfold::records
