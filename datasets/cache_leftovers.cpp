#include "datasets/cache_leftovers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>

#include "base/hash.hpp"
#include "base/machine.hpp"

namespace cleanfold {
namespace {

constexpr std::string_view mark = ".unfinished-cache.";
constexpr std::chrono::hours patience{1};

// Containers may share a host's name, but not its process ids.
std::string mark_of_this_host() {
  std::error_code ignored;
  const std::string place = host_name() + fs::read_symlink("/proc/self/ns/pid", ignored).string();
  return fmt::format("{}{}.", mark, hash_bytes(place));
}

bool builder_has_ended(const std::string& name) {
  const std::string ours = mark_of_this_host();
  const std::size_t at = name.find(ours);
  if (at == std::string::npos) return false;
  pid_t pid = 0;
  std::from_chars(name.data() + at + ours.size(), name.data() + name.size(), pid);
  return pid > 0 && ::kill(pid, 0) != 0 && errno == ESRCH;
}

}  // namespace

fs::path unfinished_cache_path(const fs::path& folder) {
  return folder / fmt::format("{}{}.{}", mark_of_this_host(), ::getpid(), unique_token());
}

void remove_cache_leftovers(const fs::path& folder) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    // AtomicFile puts a dot of its own in front.
    const std::string name = entry.path().filename().string();
    if (name.find(mark) > 1) continue;
    const auto written = entry.last_write_time(error);
    if (error) continue;
    if (builder_has_ended(name) || written < fs::file_time_type::clock::now() - patience)
      fs::remove(entry, error);
  }
}

}  // namespace cleanfold
