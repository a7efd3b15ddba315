#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "base/permissions.hpp"
#include "base/text.hpp"

namespace cleanfold {
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          fmt::format("cannot {} {}", action, display_path(path)));
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// An O_TMPFILE: nobody can open it before its permissions are set, and a killed process leaves no file
// behind. NFS does not support this.
Descriptor create_nameless(const fs::path& folder) {
  Descriptor file(::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  // Before Linux 6.0, file systems without ACLs ignore the umask here.
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || (status.st_mode & S_IWOTH) != 0) return Descriptor();
  return file;
}

// Creates `path` with the permissions for `folder`, where the file is or will be moved.
Descriptor create_named(const fs::path& path, int flags, const fs::path& folder) {
  if (!permissions::is_limited(folder)) return Descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0660));
  if (!file) return file;
  // The file's group and ACL are known only after its creation. If they allowed too many users, such a user
  // may have opened it already, so the file is created again, for its owner alone.
  struct stat made{};
  struct stat limited{};
  ::fstat(file.get(), &made);
  permissions::limit(file, folder);
  ::fstat(file.get(), &limited);
  if (limited.st_mode == made.st_mode || (flags & O_EXCL) == 0) return file;
  file = Descriptor();
  ::unlink(path.c_str());
  return Descriptor(::open(path.c_str(), flags | O_CLOEXEC, 0600));
}

Descriptor create_unpublished(const fs::path& temporary, const fs::path& target) {
  Descriptor file = create_nameless(temporary.parent_path());
  if (!file) return create_named(temporary, O_WRONLY | O_CREAT | O_EXCL, folder_of(target));
  permissions::limit(file, folder_of(target));
  return file;
}

bool give_name(const Descriptor& file, const fs::path& name) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return false;
  return status.st_nlink > 0 || ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file.get()).c_str(),
                                         AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Descriptor open_file(const fs::path& path, int flags) {
  const auto open = [&] {
    return (flags & O_CREAT) != 0 ? create_named(path, flags, folder_of(path))
                                  : Descriptor(::open(path.c_str(), flags | O_CLOEXEC));
  };
  Descriptor file = open();
  if (!file && errno == ENOENT) {
    forget_failed_lookups(path);
    file = open();
  }
  if (!file) fail("open", path);
  return file;
}

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail("read", path);
  if (status.st_size == 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  const void* data = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (data == MAP_FAILED) fail("map", path);
  bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void release_pages(std::string_view bytes) {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % ::getpagesize();
  ::madvise(const_cast<char*>(bytes.data()) - before, before + bytes.size(), MADV_DONTNEED);
}

AtomicFile::AtomicFile(fs::path target, const fs::path& staging)
    : target_(std::move(target)),
      temporary_((staging.empty() ? folder_of(target_) : staging) /
                 fmt::format(".{}.{}.part", target_.filename().string().substr(0, 200), unique_token())),
      file_(create_unpublished(temporary_, target_)) {
  if (!file_) fail("write", target_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  write_at(end_, bytes);
  end_ += bytes.size();
}

void AtomicFile::write_at(std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail("write", target_);
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::size_t>(written);
  }
}

void AtomicFile::publish(Durability durability) {
  if (durability == Durability::synced && ::fsync(file_.get()) != 0) fail("write", target_);
  if (!give_name(file_, temporary_)) fail("publish", target_);
  file_ = Descriptor();  // NFS sends the data on close, and another host may open the file at once
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail("publish", target_);
  temporary_.clear();
  // Some cluster file systems cannot sync a folder, so that may fail.
  if (durability == Durability::synced) ::fsync(open_file(folder_of(target_), O_RDONLY | O_DIRECTORY).get());
}

std::string read_file(const fs::path& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  std::string bytes;
  std::array<char, 65536> block;
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail("read", path);
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

void write_atomically(const fs::path& path, std::string_view bytes, Durability durability) {
  AtomicFile file(path);
  file.write(bytes);
  file.publish(durability);
}

std::string display_path(const fs::path& path) {
  std::error_code ignored;
  const fs::path relative = path.lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? path.string() : relative.string();
}

std::string no_such_file(const fs::path& path, const std::string& written) {
  std::vector<std::string> neighbours;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_of(path), ignored)) {
    neighbours.push_back(entry.path().filename().string());
  }
  const auto near = nearest(path.filename().string(), neighbours);
  if (!near) return fmt::format("no file \"{}\"", written);
  return fmt::format(R"(no file "{}" (did you mean "{}"?))", written,
                     fs::path(written).replace_filename(*near).string());
}

}  // namespace cleanfold
