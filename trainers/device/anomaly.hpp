#pragma once

#include <exception>
#include <optional>
#include <string>

namespace cleanfold::trainers {

/// Scope guard that turns autograd's anomaly mode on or off.
class AnomalyMode {
 public:
  explicit AnomalyMode(bool enabled);
  AnomalyMode(const AnomalyMode&) = delete;
  AnomalyMode& operator=(const AnomalyMode&) = delete;
  ~AnomalyMode();

  /// The first line of the message, if anomaly mode raised `error`.
  static std::optional<std::string> complaint(const std::exception& error);

 private:
  bool was_enabled_;
};

/// Keeps anomaly mode's checks but disables the C++ backtrace that it records for every operator. Each
/// backtrace costs tens of milliseconds and does not help a user. Call before the first backward pass.
void drop_anomaly_backtraces();

}  // namespace cleanfold::trainers
