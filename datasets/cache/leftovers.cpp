#include "datasets/cache/leftovers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>

#include "base/hash.hpp"
#include "base/machine.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::string_view mark = ".unfinished-cache.";
constexpr std::string_view drafts_mark = ".drafts.";
constexpr std::chrono::hours patience{1};
constexpr std::chrono::weeks drafts_patience{1};

bool is_drafts(const fs::path& path) {
  return path.filename().string().starts_with(drafts_mark);
}

// Includes the PID namespace: containers may share a host name, but each has its own process ids.
std::string stamp_of_this_host() {
  std::error_code ignored;
  const std::string place = host_name() + fs::read_symlink("/proc/self/ns/pid", ignored).string();
  return hash_bytes(place) + '.';
}

}  // namespace

std::string writer_stamp() {
  return fmt::format("{}{}.{}", stamp_of_this_host(), ::getpid(), unique_token());
}

bool writer_has_ended(const std::string& name) {
  const std::string ours = stamp_of_this_host();
  const std::size_t at = name.find(ours);
  if (at == std::string::npos) return false;
  pid_t pid = 0;
  std::from_chars(name.data() + at + ours.size(), name.data() + name.size(), pid);
  return pid > 0 && ::kill(pid, 0) != 0 && errno == ESRCH;
}

fs::path place_in_cache(const fs::path& folder, const std::string& name) {
  const fs::path shared = folder / name;
  const auto is_closed = [](const fs::path& path) {
    return ::access(path.c_str(), R_OK) != 0 && errno == EACCES;
  };
  const bool taken = is_closed(shared) || is_closed(drafts_of(shared));
  return (taken ? folder / fmt::format("user-{}", ::geteuid()) : folder) / name;
}

fs::path unfinished_cache_path(const fs::path& folder) {
  return folder / (std::string(mark) + writer_stamp());
}

bool is_unfinished_cache(const fs::path& path) {
  return path.filename().string().find(mark) <= 1;  // AtomicFile puts a dot of its own in front
}

fs::path drafts_of(const fs::path& cache) {
  return cache.parent_path() / (std::string(drafts_mark) + cache.stem().string());
}

std::vector<fs::path> list_drafts(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (is_drafts(entry.path())) found.push_back(entry.path());
  }
  return found;
}

void remove_drafts(const fs::path& drafts) {
  const fs::path aside = unfinished_cache_path(drafts.parent_path());
  std::error_code error;
  fs::rename(drafts, aside, error);
  if (error) return;
  // A call that had found the folder before it was renamed can still add a file to it, or take one away.
  do {
    fs::remove_all(aside, error);
  } while (error == std::errc::directory_not_empty || error == std::errc::no_such_file_or_directory);
}

void remove_cache_leftovers(const fs::path& folder) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const fs::path& path = entry.path();
    if (!is_unfinished_cache(path) && !is_drafts(path)) continue;
    const auto written = entry.last_write_time(error);
    if (error) continue;
    const auto age = fs::file_time_type::clock::now() - written;
    if (is_drafts(path)) {
      if (age > drafts_patience) remove_drafts(path);
    } else if (writer_has_ended(path.filename().string()) || age > patience) {
      fs::remove_all(path, error);
    }
  }
}

}  // namespace cleanfold::datasets
