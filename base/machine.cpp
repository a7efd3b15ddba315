#include "base/machine.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <fstream>
#include <random>
#include <thread>

#include "base/text.hpp"

namespace cleanfold {
namespace {

std::string proc_field(const char* file, std::string_view name) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(name)) return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
  }
  return "";
}

template <class Clock>
double seconds_on() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

}  // namespace

std::string version() {
  return CLEANFOLD_VERSION;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string processor_name() {
  return proc_field("/proc/cpuinfo", "model name");
}

std::filesystem::path executable_path() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

int usable_cores() {
  cpu_set_t allowed;
  int cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                  ? CPU_COUNT(&allowed)
                  : static_cast<int>(std::thread::hardware_concurrency());
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
  }
  return std::max(cores, 1);
}

std::int64_t usable_memory() {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = split(line, ':');  // its number, its controllers and its path
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const std::filesystem::path root = std::filesystem::path("/sys/fs/cgroup") / fields[1];
    for (std::filesystem::path group = fields[2];; group = group.parent_path()) {
      std::int64_t limit = 0;
      if (std::ifstream(root / group.relative_path() /
                        (fields[1].empty() ? "memory.max" : "memory.limit_in_bytes")) >>
          limit)
        bytes = std::min(bytes, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

std::int64_t peak_resident_bytes() {
  // Unlike getrusage, this does not carry over the peak of the process that started this one.
  return std::strtoll(proc_field("/proc/self/status", "VmHWM").c_str(), nullptr, 10) * 1024;
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string unique_token() {
  std::random_device device("/dev/urandom");
  return fmt::format("{:08x}{:08x}", device(), device());
}

double unix_seconds() {
  return seconds_on<std::chrono::system_clock>();
}

double steady_seconds() {
  return seconds_on<std::chrono::steady_clock>();
}

void sleep_seconds(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace cleanfold
