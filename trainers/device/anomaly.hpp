#pragma once

#include <exception>
#include <optional>
#include <string>

namespace cleanfold {

/// Anomaly mode, on or off for as long as it lives.
class AnomalyMode {
 public:
  explicit AnomalyMode(bool enabled);
  AnomalyMode(const AnomalyMode&) = delete;
  AnomalyMode& operator=(const AnomalyMode&) = delete;
  ~AnomalyMode();

  /// Anomaly mode's own words, if `error` is its complaint.
  static std::optional<std::string> complaint(const std::exception& error);

 private:
  bool was_enabled_;
};

/// Keeps anomaly mode's checks and drops the C++ backtrace that it takes at every operator, which costs tens
/// of milliseconds each and tells a user nothing. Call it before the first backward pass.
void drop_anomaly_backtraces();

}  // namespace cleanfold
