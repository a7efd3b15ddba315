#include "datasets/decoding/cache_draft.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "datasets/cache/leftovers.hpp"

namespace cleanfold::datasets {
namespace {

// Each claim is a file, which costs a cluster's file system some milliseconds.
constexpr std::size_t most_claims = 256;
constexpr double seconds_between_syncs = 5;

[[noreturn]] void cannot_write(const fs::path& path) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(), "cannot write " + display_path(path));
}

// Uses pread, as a mapping would crash if another host removed the file. Empty unless all bytes can be read.
std::string read_at(const Descriptor& file, std::size_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t have = 0; have < count;) {
    const ssize_t got = ::pread(file.get(), &bytes[have], count - have, static_cast<off_t>(offset + have));
    if (got <= 0) return "";
    have += got;
  }
  return bytes;
}

}  // namespace

CacheDraft::CacheDraft(fs::path folder, const CachePlan& plan)
    : folder_(std::move(folder)),
      plan_(plan),
      file_(unfinished_cache_path(folder_)),
      descriptor_(open_file(file_, O_WRONLY | O_CREAT | O_EXCL)),
      finished_(plan.rows()),
      next_sync_(steady_seconds() + seconds_between_syncs),
      claims_(std::min(plan.rows(), most_claims)) {
  write_at(0, plan.header_bytes());
  write_at(plan.header().entry_offset(0), plan.entry_bytes());
}

bool CacheDraft::claim(std::size_t row) {
  const std::size_t run = row * claims_.size() / plan_.rows();
  const std::scoped_lock lock(claiming_);
  std::optional<bool>& ours = claims_[run];
  if (ours) return *ours;
  const fs::path path = folder_ / fmt::format("claim-{}", run);
  const Descriptor made(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!made && errno != EEXIST) cannot_write(path);
  return ours.emplace(made);
}

void CacheDraft::put(std::size_t row, std::string_view elements) {
  if (elements.size() != plan_.bytes_of(row))
    throw std::runtime_error(fmt::format("the data of row {} changed while it was read; run again", row));
  write_at(plan_.offset_of(row), elements);
  write_at(CacheHeader::hash_offset(row), hash_bytes(elements));
  if (!finished_[row].exchange(true)) ++count_;
  double due = next_sync_;
  if (steady_seconds() < due || !next_sync_.compare_exchange_strong(due, HUGE_VAL)) return;
  sync();
  next_sync_ = steady_seconds() + seconds_between_syncs;
}

void CacheDraft::gather() {
  others_.clear();  // reopen the files, as NFS checks for changes only on open
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (entry.path() == file_ || !is_unfinished_cache(entry.path())) continue;
    if (Descriptor other(::open(entry.path().c_str(), O_RDONLY | O_CLOEXEC)); other)
      others_.push_back(std::move(other));
  }
  if (others_.empty()) return;
  parallel_for(plan_.rows(), [&](std::size_t row) {
    if (!has(row)) fetch(row);
  });
  sync();
  remove_cache_leftovers(folder_);
}

bool CacheDraft::fetch(std::size_t row) {
  for (std::size_t i = 0, first = last_giver_; i < others_.size(); ++i) {
    const std::size_t giver = (first + i) % others_.size();
    const std::string hash = read_at(others_[giver], CacheHeader::hash_offset(row), CacheHeader::hash_bytes);
    if (hash.empty() || hash[0] == '\0') continue;
    const std::string elements = read_at(others_[giver], plan_.offset_of(row), plan_.bytes_of(row));
    if (elements.empty() || hash_bytes(elements) != hash) continue;
    last_giver_ = giver;
    put(row, elements);
    return true;
  }
  return false;
}

void CacheDraft::sync() const {
  if (::fsync(descriptor_.get()) != 0) cannot_write(file_);
}

void CacheDraft::write_at(std::size_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t more =
        ::pwrite(descriptor_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (more < 0 && errno != EINTR) cannot_write(folder_.parent_path());
    done += std::max<ssize_t>(more, 0);
  }
}

}  // namespace cleanfold::datasets
