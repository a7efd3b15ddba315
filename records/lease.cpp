#include "records/lease.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <fstream>

#include "base/json.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

// Layout on disk:
// - The Nth holder owns FOLDER/N/holder.json and the staging folder FOLDER/N/TOKEN/.
// - The process that renames a folder to the next N gets the lease.
// - The highest N is never removed, so the numbers only grow.
// - The staging folder's modification time is the heartbeat. If that folder is gone, the lease was released.

namespace cleanfold::records {
namespace {

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

// A process id is meaningful only within one boot and one PID namespace.
std::string process_table() {
  std::error_code ignored;
  return fmt::format("{} {} {}", host_name(), first_line("/proc/sys/kernel/random/boot_id"),
                     fs::read_symlink("/proc/self/ns/pid", ignored).string());
}

// The process's start time, to distinguish it from a later process with the same id. Empty if it is dead.
std::string process_start_time(int pid) {
  const std::string stat = first_line(fmt::format("/proc/{}/stat", pid));
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > 20 && fields[1] != "Z" ? fields[20] : "";
}

std::optional<double> modified(const fs::path& path) {
  // Opening the file makes NFS ask the server instead of its attribute cache.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return std::nullopt;
  return static_cast<double>(status.st_mtim.tv_sec) + 1e-9 * static_cast<double>(status.st_mtim.tv_nsec);
}

std::vector<long> generations(const fs::path& folder) {
  std::vector<long> numbers = {0};
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    long number = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc())
      numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::optional<std::string> live_holder(const fs::path& generation, double now) {
  const Json holder = Json::parse(first_line(generation / "holder.json"), nullptr, false);
  if (!holder.is_object()) return std::nullopt;
  const auto heartbeat = modified(generation / holder.at("token").get<std::string>());
  if (!heartbeat || now - *heartbeat > holder.at("seconds").get<double>()) return std::nullopt;
  if (holder.at("table") == process_table() && holder.at("birth") != process_start_time(holder.at("pid")))
    return std::nullopt;
  return fmt::format("process {} on {}", holder.at("pid").get<int>(), holder.at("host").get<std::string>());
}

// Rename first: that stops the old holder from publishing at once, while the removal may take a while.
void discard(const fs::path& path) {
  const fs::path aside = path.parent_path() / ("old-" + unique_token());
  std::error_code ignored;
  fs::rename(path, aside, ignored);
  fs::remove_all(aside, ignored);
}

}  // namespace

std::optional<Lease> Lease::try_acquire(const fs::path& folder, double seconds) {
  const std::string token = unique_token();
  const fs::path candidate = folder / ("new-" + token);
  fs::create_directories(candidate / token);
  const long last = generations(folder).back();
  const fs::path mine = folder / std::to_string(last + 1);

  bool won =
      !live_holder(folder / std::to_string(last), modified(candidate / token).value_or(unix_seconds()));
  if (won) {
    const Json holder = {{"host", host_name()},      {"pid", ::getpid()},
                         {"table", process_table()}, {"birth", process_start_time(::getpid())},
                         {"token", token},           {"seconds", seconds}};
    write_atomically(candidate / "holder.json", json_line(holder), Durability::unsynced);
    won = ::rename(candidate.c_str(), mine.c_str()) == 0;
  }
  if (!won) {
    discard(candidate);
    return std::nullopt;
  }
  Lease lease(mine / token);
  const std::vector<long> numbers = generations(folder);
  if (numbers.back() != last + 1) return std::nullopt;  // newer holders came while this process was paused
  for (const long number : numbers) {
    if (number > 0 && number <= last) discard(folder / std::to_string(number));
  }
  return lease;
}

Lease Lease::acquire(const fs::path& folder, double seconds) {
  for (;;) {
    if (auto lease = try_acquire(folder, seconds)) return *std::move(lease);
    sleep_seconds(0.05);
  }
}

std::optional<std::string> Lease::holder(const fs::path& folder) {
  return live_holder(folder / std::to_string(generations(folder).back()), unix_seconds());
}

Lease::~Lease() {
  if (!staging_.empty()) discard(staging_);
}

bool Lease::renew() const {
  return ::utimensat(AT_FDCWD, staging_.c_str(), nullptr, 0) == 0 || (errno != ENOENT && errno != ESTALE);
}

void Lease::publish(const fs::path& target, std::string_view bytes) const {
  AtomicFile file(target, staging_);
  file.write(bytes);
  file.publish();
}

}  // namespace cleanfold::records
