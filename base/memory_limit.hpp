#pragma once

#include <stdexcept>

namespace cleanfold {

class MemoryLimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws MemoryLimitError if this process has come near the limit of `ulimit -v` or `ulimit -d`. Call it
/// before saving any result.
///
/// A library may continue silently after a failed allocation: MKL then loads smaller kernels for an older
/// processor, which round differently. Such a small allocation can fail only near the limit.
void check_memory_limits();

}  // namespace cleanfold
