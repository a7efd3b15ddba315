#include "base/memory_limit.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <fstream>
#include <utility>

#include "base/text.hpp"

namespace cleanfold {
namespace {

// More than MKL's largest library of kernels, which has 74 MB.
constexpr std::int64_t margin = 100'000'000;

std::int64_t bytes_in_status(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field + ':') continue;
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void check(int resource, const char* option, const char* field) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  const std::int64_t used = bytes_in_status(field);
  if (std::cmp_less_equal(used + margin, limit.rlim_cur)) return;
  throw MemoryLimitError(fmt::format(
      "out of memory: `ulimit {}` allows {} and the worker has taken {}. This near the limit, libraries "
      "switch to other arithmetic. Raise or remove the limit, and run the same command again",
      option, format_bytes(static_cast<std::int64_t>(limit.rlim_cur)), format_bytes(used)));
}

}  // namespace

void check_memory_limits() {
  check(RLIMIT_AS, "-v", "VmPeak");
  check(RLIMIT_DATA, "-d", "VmData");  // Linux records no peak of VmData, but a worker's heap never shrinks
}

}  // namespace cleanfold
