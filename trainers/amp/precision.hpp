#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <string>

namespace cleanfold::trainers {

/// fp64 is for replays only.
enum class Precision { fp16, bf16, fp32, fp64 };

Precision precision_named(const std::string& name);
std::string name_of(Precision precision);

/// The type of weights, inputs and the loss: fp32, unless everything is fp64.
c10::ScalarType storage_type(Precision precision);

/// Scope guard that enables autocast for fp16 and bf16, and disables it for fp32 and fp64.
class Autocast {
 public:
  Autocast(c10::Device device, Precision precision);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  c10::DeviceType device_;
  bool was_enabled_;
  c10::ScalarType previous_type_;
};

}  // namespace cleanfold::trainers
