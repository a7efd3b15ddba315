#pragma once

#include "base/json.hpp"

#define CLEANFOLD_WRITE_FIELD(name) json[#name] = value.name;
#define CLEANFOLD_READ_FIELD(name) \
  if (json.contains(#name) && !json.at(#name).is_null()) json.at(#name).get_to(value.name);

/// Stores these members of a struct under their names. A key that is missing or null keeps the member's
/// default, so a record stays readable when members are added, and a NaN default survives the round trip.
#define CLEANFOLD_JSON_FIELDS(Type, ...)                                          \
  friend void to_json(::cleanfold::Json& json, const Type& value) {               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CLEANFOLD_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                               \
  friend void from_json(const ::cleanfold::Json& json, Type& value) {             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CLEANFOLD_READ_FIELD, __VA_ARGS__))  \
  }
