#include "base/permissions.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "base/paths.hpp"

namespace cleanfold::permissions {
namespace {

constexpr unsigned may_read = S_IROTH;
constexpr unsigned may_enter = S_IXOTH;

struct Principal {
  bool is_group;
  std::uint32_t id;

  auto operator<=>(const Principal&) const = default;
};

// The users and groups that have access, apart from the owner.
using Principals = std::set<Principal>;

struct Grant {
  Principal to;
  unsigned bits;
};

// The POSIX group class: the file's group, and the users and groups that its ACL names.
std::vector<Grant> group_class(const fs::path& path, const struct stat& status) {
  // The extended attribute is a 4-byte version followed by these entries, all little-endian.
  struct AclEntry {
    std::uint16_t tag, bits;
    std::uint32_t id;
  };
  enum Tag { named_user = 0x02, owning_group = 0x04, named_group = 0x08 };
  constexpr const char* attribute = "system.posix_acl_access";

  const unsigned mask = (status.st_mode & S_IRWXG) >> 3;
  const ssize_t size = ::getxattr(path.c_str(), attribute, nullptr, 0);
  std::string acl(std::max<ssize_t>(size, 0), '\0');
  if (size <= 0 || ::getxattr(path.c_str(), attribute, acl.data(), acl.size()) != size)
    return {{{true, status.st_gid}, mask}};
  std::vector<Grant> grants;
  for (std::size_t at = 4; at + sizeof(AclEntry) <= acl.size(); at += sizeof(AclEntry)) {
    AclEntry entry{};
    acl.copy(reinterpret_cast<char*>(&entry), sizeof entry, at);
    const unsigned tag = le16toh(entry.tag);
    const unsigned bits = le16toh(entry.bits) & mask;
    if (tag == owning_group) grants.push_back({{true, status.st_gid}, bits});
    if (tag == named_user || tag == named_group)
      grants.push_back({{tag == named_group, le32toh(entry.id)}, bits});
  }
  return grants;
}

// The users and groups that certainly have the access `needed`. nullopt if everybody has it.
std::optional<Principals> admitted_to(const fs::path& path, unsigned needed) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  Principals admitted;
  bool everybody = (status.st_mode & needed) == needed;
  for (const auto& [principal, bits] : group_class(path, status)) {
    if ((bits & needed) == needed) {
      admitted.insert(principal);
    } else if (principal.is_group) {
      everybody = false;
    } else {
      return Principals();  // a user who is denied access may be a member of any of the groups
    }
  }
  return everybody ? std::nullopt : std::optional(admitted);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && lies_in(path, folder);
}

class Limits {
 public:
  void add(const fs::path& source) {
    std::error_code absent;
    fs::path path = fs::absolute(source, absent);
    add_folders_above(path);
    if (fs::is_symlink(path, absent)) {
      path = fs::canonical(path, absent);
      add_folders_above(path);
    }
    if (auto admitted = admitted_to(path, may_read)) narrow(*admitted, {});
    if (fs::is_directory(path, absent)) add_folders_above(path / "");
  }

  // The limits for a file in `folder`: it may grant access only to principals that are in all of these sets.
  std::vector<Principals> in(const fs::path& folder) {
    std::unique_lock lock(mutex_);
    const auto limits = limits_;
    lock.unlock();
    std::error_code unknown;
    const fs::path place = limits.empty() ? "" : fs::weakly_canonical(fs::absolute(folder, unknown), unknown);
    std::vector<Principals> found;
    for (const auto& [admitted, enforcer] : limits) {
      if (!is_within(place, enforcer)) found.push_back(admitted);
    }
    return found;
  }

 private:
  void add_folders_above(const fs::path& path) {
    const std::scoped_lock lock(walking_);
    if (!seen_.insert(path.parent_path().string()).second) return;
    std::error_code absent;
    for (fs::path folder = fs::canonical(path.parent_path(), absent); folder.has_relative_path();
         folder = folder.parent_path()) {
      if (!counted_.insert(folder.string()).second) break;
      if (auto admitted = admitted_to(folder, may_enter)) narrow(*admitted, folder);
    }
  }

  void narrow(const Principals& admitted, const fs::path& enforcer) {
    const std::scoped_lock lock(mutex_);
    fs::path& known = limits_.try_emplace(admitted, enforcer).first->second;
    if (is_within(enforcer, known)) known = enforcer;
    if (!is_within(known, enforcer)) known.clear();
  }

  std::mutex mutex_;
  // Maps each limit to the folder whose own permissions enforce it on its contents, or to an empty path.
  std::map<Principals, fs::path> limits_;
  std::mutex walking_;
  std::unordered_set<std::string> seen_;     // folders, by the path given
  std::unordered_set<std::string> counted_;  // folders, by canonical path
};

// Never destroyed, as threads may write files while the process exits.
Limits& limits_of_process() {
  static auto* const limits = new Limits;
  return *limits;
}

thread_local int exemptions = 0;

std::vector<Principals> limits_in(const fs::path& folder) {
  return exemptions > 0 ? std::vector<Principals>() : limits_of_process().in(folder.empty() ? "." : folder);
}

}  // namespace

void add_source(const fs::path& source) {
  if (!source.empty()) limits_of_process().add(source);
}

bool is_limited(const fs::path& folder) {
  return !limits_in(folder).empty();
}

void limit(const Descriptor& file, const fs::path& folder) {
  const std::vector<Principals> limits = limits_in(folder);
  struct stat status{};
  if (limits.empty() || ::fstat(file.get(), &status) != 0) return;
  mode_t lost = S_IRWXO;
  for (const Grant& grant : group_class(fmt::format("/proc/self/fd/{}", file.get()), status)) {
    const auto admits = [&](const Principals& admitted) { return admitted.contains(grant.to); };
    if (grant.bits != 0 && !std::ranges::all_of(limits, admits)) lost |= S_IRWXG;
  }
  if ((status.st_mode & lost) != 0) ::fchmod(file.get(), status.st_mode & ALLPERMS & ~lost);
}

void limit(const fs::path& path) {
  if (const Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)); file)
    limit(file, path.parent_path());
}

Exemption::Exemption() {
  ++exemptions;
}

Exemption::~Exemption() {
  --exemptions;
}

}  // namespace cleanfold::permissions
