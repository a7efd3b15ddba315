#include "datasets/cache_builder.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "datasets/cache_leftovers.hpp"
#include "datasets/cache_plan.hpp"
#include "datasets/problem_list.hpp"

namespace cleanfold {
namespace {

// Writes each sample to its own place, so that the file does not depend on the order of the threads.
class CacheWriter final : public SampleSink {
 public:
  // Without a file, it only gathers the rejections.
  CacheWriter(AtomicFile* file, const CachePlan& plan) : file_(file), plan_(plan) {}

  void put(std::size_t row, std::string_view elements) override {
    if (file_ != nullptr) {
      file_->write_at(CacheHeader::hash_offset(row), hash_bytes(elements));
      file_->write_at(plan_.offset_of(row), elements);
    }
    const std::scoped_lock lock(mutex_);
    ++done_;
    const double now = steady_seconds();
    if (now < next_report_) return;
    next_report_ = now + 10;
    log::info("decoding samples: {} of {} after {}", done_, plan_.rows(), format_seconds(now - start_));
  }

  void reject(std::size_t row, std::string message) override {
    const std::scoped_lock lock(mutex_);
    rejected_.emplace(row, std::move(message));
  }

  // Returns whether there was nothing to report.
  bool report(const std::string& name, Problems& problems) const {
    ProblemList list(problems, name, "samples that cannot be used");
    for (const auto& [row, message] : rejected_) list.add(message);
    return list.empty();
  }

 private:
  AtomicFile* file_;
  const CachePlan& plan_;
  std::mutex mutex_;
  std::map<std::size_t, std::string> rejected_;
  std::size_t done_ = 0;
  double start_ = steady_seconds();
  double next_report_ = start_ + 2;
};

bool is_intact(const fs::path& file, const SampleLayout& layout, std::size_t rows) {
  try {
    const SampleCache cache(file);
    if (cache.rows() != rows || cache.layout() != layout) return false;
    std::atomic<bool> intact = true;
    parallel_for(rows, [&](std::size_t row) {
      if (intact && hash_bytes(cache.row(row)) != cache.content_hash(row)) intact = false;
    });
    return intact;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// A rename would replace a rival's equal file, and on NFS that breaks the workers that have it mapped. A
// link never replaces. The rename is left for damaged files and for file systems without links.
void adopt(const fs::path& built, const fs::path& target, const SampleLayout& layout, std::size_t rows) {
  std::error_code not_linked;
  fs::create_hard_link(built, target, not_linked);
  if (not_linked && !is_intact(target, layout, rows)) fs::rename(built, target);
  fs::remove(built);
}

}  // namespace

std::optional<fs::path> ensure_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                                     const fs::path& folder, Problems& problems) {
  const CachePlan plan(source, rows);
  if (!source.sound()) {
    CacheWriter checker(nullptr, plan);
    source.decode(checker);
    checker.report(name, problems);
    return std::nullopt;
  }
  remove_cache_leftovers(folder);
  const std::string key = Hasher().add(plan.header_bytes()).add(source.fingerprint()).hex();
  fs::path target = folder / (key + ".samples");
  if (fs::exists(target)) {
    if (is_intact(target, source.layout(), rows)) return target;
    log::warn("{} is damaged, so the samples are decoded again", display_path(target));
  }
  fs::create_directories(folder);
  const fs::path built = unfinished_cache_path(folder);
  AtomicFile file(built);
  file.write(plan.header_bytes());
  file.write_at(plan.header().entry_offset(0), plan.entry_bytes());
  CacheWriter writer(&file, plan);
  source.decode(writer);
  if (!writer.report(name, problems)) return std::nullopt;
  file.publish();
  adopt(built, target, source.layout(), rows);
  return target;
}

}  // namespace cleanfold
