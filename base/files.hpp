#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace cleanfold {

namespace fs = std::filesystem;

// On failure, everything in this header throws a std::system_error that names the file.

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// A file mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// Drops part of a MappedFile from this process's resident memory. The bytes stay in the page cache, and can
/// still be read.
void release_pages(std::string_view bytes);

enum class Durability {
  synced,    // survives a power cut
  unsynced,  // for files that are rewritten often, such as progress
};

/// A file that appears at `target` whole or not at all. It is written in `staging` (by default beside
/// the target, always on the same file system), and removed unless it is published.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path target, const fs::path& staging = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Safe to call from several threads for ranges that do not overlap.
  void write_at(std::size_t offset, std::string_view bytes);
  void publish(Durability durability = Durability::synced);

 private:
  fs::path target_;
  fs::path temporary_;
  Descriptor file_;
  std::size_t end_ = 0;
};

Descriptor open_file(const fs::path& path, int flags);
std::string read_file(const fs::path& path);
void write_atomically(const fs::path& path, std::string_view bytes,
                      Durability durability = Durability::synced);

/// The path as a user would type it: relative if it lies below the working directory.
std::string display_path(const fs::path& path);

/// `no file "a.png" (did you mean "a.jpg"?)`, for a `path` that the user wrote as `written`.
std::string no_such_file(const fs::path& path, const std::string& written);

}  // namespace cleanfold
