#pragma once

#include <functional>

namespace cleanfold {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_stopped = 75;  // EX_TEMPFAIL: run again to continue

/// What `command` returns; or, if it throws, logs the error and returns the exit status for it. No
/// command is done whose standard output could not be written.
int report_errors(const std::function<int()>& command);

}  // namespace cleanfold
