#pragma once

#include "base/machine.hpp"
#include "records/fields.hpp"

namespace cleanfold::trainers {

/// A fold's seconds by activity, over all attempts. Queued GPU work counts where the host waits for it.
struct Timing {
  double start = 0;
  double data = 0;
  double step = 0;
  double watch = 0;  // the overhead of health checks on good steps
  double replay = 0;
  double evaluation = 0;
  double checkpoint = 0;

  double total() const { return start + data + step + watch + replay + evaluation + checkpoint; }
  CLEANFOLD_JSON_FIELDS(Timing, start, data, step, watch, replay, evaluation, checkpoint)
};

/// Adds a scope's duration to `account`, and subtracts it from `outer`, the account of an enclosing timer.
class Timer {
 public:
  explicit Timer(double& account, double* outer = nullptr) : account_(account), outer_(outer) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() {
    const double elapsed = steady_seconds() - began_;
    account_ += elapsed;
    if (outer_ != nullptr) *outer_ -= elapsed;
  }

 private:
  double& account_;
  double* outer_;
  double began_ = steady_seconds();
};

}  // namespace cleanfold::trainers
