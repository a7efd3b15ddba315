#include "trainers/amp/precision.hpp"

#include <ATen/autocast_mode.h>

#include <algorithm>
#include <array>

#include "base/problems.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::array<std::string_view, 4> names = {"fp16", "bf16", "fp32", "fp64"};

}  // namespace

Precision precision_named(const std::string& name) {
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) throw InputError("no precision \"" + name + "\"; use fp16, bf16, fp32 or fp64");
  return static_cast<Precision>(found - names.begin());
}

std::string name_of(Precision precision) {
  return std::string(names.at(static_cast<std::size_t>(precision)));
}

c10::ScalarType storage_type(Precision precision) {
  return precision == Precision::fp64 ? c10::kDouble : c10::kFloat;
}

Autocast::Autocast(c10::Device device, Precision precision)
    : device_(device.type()),
      was_enabled_(at::autocast::is_autocast_enabled(device_)),
      previous_type_(at::autocast::get_autocast_dtype(device_)) {
  at::autocast::set_autocast_enabled(device_, precision < Precision::fp32);
  at::autocast::set_autocast_dtype(device_, precision == Precision::fp16 ? c10::kHalf : c10::kBFloat16);
}

Autocast::~Autocast() {
  at::autocast::clear_cache();  // the cache holds casts of weights that are about to change
  at::autocast::set_autocast_enabled(device_, was_enabled_);
  at::autocast::set_autocast_dtype(device_, previous_type_);
}

}  // namespace cleanfold::trainers
