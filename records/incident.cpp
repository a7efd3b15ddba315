#include "records/incident.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace cleanfold::records {
namespace {

constexpr std::array<std::string_view, 8> kind_names = {
    "scaler_overflow", "forward_overflow",        "forward_nan",    "backward_nan", "divergence",
    "scale_collapse",  "probabilities_as_logits", "device_mismatch"};

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace

std::string name_of(IncidentKind kind) {
  return std::string(kind_names.at(static_cast<std::size_t>(kind)));
}

std::string place_of(const std::string& where) {
  return where.starts_with("after ") ? where : "in " + where;
}

std::string format_figure(double value) {
  return std::isnan(value) ? "NaN" : fmt::format("{:.6g}", value);
}

std::string Incident::describe() const {
  std::string text = fmt::format("{} at step {}", name_of(kind), step);
  if (!where.empty()) text += ' ' + place_of(where);
  if (!op.empty()) text += " (" + op + ")";
  return fmt::format("{}: {}. {}", text, detail, advice);
}

void to_json(Json& json, const Incident& incident) {
  json = {{"kind", name_of(incident.kind)},
          {"step", incident.step},
          {"count", incident.count},
          {"where", text_or_null(incident.where)},
          {"operator", text_or_null(incident.op)},
          {"detail", incident.detail},
          {"advice", incident.advice},
          {"samples", incident.samples},
          {"suspects", incident.suspects}};
  json.update(incident.more);
}

void from_json(const Json& json, Incident& incident) {
  Json rest = json;
  const auto take = [&]<class T>(const char* key, T& member) {
    if (!rest.at(key).is_null()) rest.at(key).get_to(member);
    rest.erase(key);
  };
  std::string kind;
  take("kind", kind);
  incident.kind = static_cast<IncidentKind>(std::ranges::find(kind_names, kind) - kind_names.begin());
  take("step", incident.step);
  take("count", incident.count);
  take("where", incident.where);
  take("operator", incident.op);
  take("detail", incident.detail);
  take("advice", incident.advice);
  take("samples", incident.samples);
  take("suspects", incident.suspects);
  incident.more = rest;
}

}  // namespace cleanfold::records
