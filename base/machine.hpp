#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace cleanfold {

std::string version();
std::string host_name();
std::string processor_name();
std::filesystem::path executable_path();

/// The cores that this process may run on, capped by its control group's CPU quota.
int usable_cores();
/// The machine's memory, capped by the limits of this process's control groups, as under SLURM.
std::int64_t usable_memory();
std::int64_t peak_resident_bytes();

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// For the names of temporary files. Never a source of randomness for results.
std::string unique_token();

double unix_seconds();
/// A monotonic clock, for durations.
double steady_seconds();
void sleep_seconds(double seconds);

}  // namespace cleanfold
