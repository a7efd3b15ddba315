#pragma once

#include <functional>

namespace cleanfold::runner {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_stopped = 75;  // EX_TEMPFAIL: run again to continue

/// Runs `command` and returns its exit status. If it throws, logs the error and returns the matching status.
/// A command whose standard output could not be written counts as failed.
int report_errors(const std::function<int()>& command);

}  // namespace cleanfold::runner
