#pragma once

#include <optional>

#include "base/json.hpp"

namespace cleanfold::records {

template <class T>
void write_field(Json& json, const char* key, const T& value) {
  json[key] = value;
}

/// An empty optional is stored as null.
template <class T>
void write_field(Json& json, const char* key, const std::optional<T>& value) {
  json[key] = value ? Json(*value) : Json();
}

template <class T>
void read_field(const Json& json, const char* key, T& value) {
  if (json.contains(key) && !json.at(key).is_null()) json.at(key).get_to(value);
}

template <class T>
void read_field(const Json& json, const char* key, std::optional<T>& value) {
  if (json.contains(key) && !json.at(key).is_null()) value = json.at(key).get<T>();
}

/// The name under which a value of an enum is stored.
template <class Enum>
  requires std::is_enum_v<Enum>
std::string stored_name(Enum value) {
  return Json(value).get<std::string>();
}

}  // namespace cleanfold::records

#define CLEANFOLD_WRITE_FIELD(name) ::cleanfold::records::write_field(json, #name, value.name);
#define CLEANFOLD_READ_FIELD(name) ::cleanfold::records::read_field(json, #name, value.name);

/// For a custom to_json() or from_json(), whose parameters must be named `json` and `value`.
#define CLEANFOLD_WRITE_FIELDS(...) \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CLEANFOLD_WRITE_FIELD, __VA_ARGS__))
#define CLEANFOLD_READ_FIELDS(...) \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CLEANFOLD_READ_FIELD, __VA_ARGS__))

/// Stores these members of a struct under their names. A key that is missing or null keeps the member's
/// default, so a record stays readable when members are added, and a NaN default survives the round trip.
#define CLEANFOLD_JSON_FIELDS(Type, ...)                              \
  friend void to_json(::cleanfold::Json& json, const Type& value) {   \
    CLEANFOLD_WRITE_FIELDS(__VA_ARGS__)                               \
  }                                                                   \
  friend void from_json(const ::cleanfold::Json& json, Type& value) { \
    CLEANFOLD_READ_FIELDS(__VA_ARGS__)                                \
  }
