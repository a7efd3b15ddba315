#pragma once

#include "base/machine.hpp"
#include "records/fields.hpp"

namespace cleanfold {

/// Where a fold's seconds went, over all of its attempts. On a GPU, queued work counts where it is waited
/// for.
struct Timing {
  double start = 0;
  double data = 0;
  double step = 0;
  double watch = 0;  // what health checks add to a good step
  double replay = 0;
  double evaluation = 0;
  double checkpoint = 0;

  double total() const { return start + data + step + watch + replay + evaluation + checkpoint; }
  CLEANFOLD_JSON_FIELDS(Timing, start, data, step, watch, replay, evaluation, checkpoint)
};

/// Adds its lifetime to `account`, and takes it off `outer`, the account of a timer around it.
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

}  // namespace cleanfold
