#include "datasets/decoding/cache_builder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "base/permissions.hpp"
#include "base/text.hpp"
#include "datasets/cache/leftovers.hpp"
#include "datasets/decoding/cache_draft.hpp"
#include "datasets/tables/problem_list.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::string_view invitations = "invitations";

// For a cache of 1 GB or more: logs its size, and fails now if the disk is too small, not hours later.
void announce(const SampleSource& source, const CachePlan& plan, const fs::path& folder) {
  const auto needed = static_cast<std::int64_t>(plan.file_bytes());
  if (needed < 1'000'000'000) return;
  const std::string what = fmt::format("the cache of the {} takes {} in {}", source.contents(),
                                       format_bytes(needed), display_path(folder));
  std::error_code unknown;
  if (const auto free = static_cast<std::int64_t>(fs::space(folder, unknown).available);
      free > 0 && free < needed) {
    throw InputError(
        fmt::format("{}, which has {} free; set run.cache_dir to a larger disk, or lower preprocess.size",
                    what, format_bytes(free)));
  }
  log::info("{}; with run.cache_dir, check and run share one", what);
}

// Logs nothing in the first 2 seconds, so a short build is silent.
class Progress {
 public:
  Progress(std::string_view contents, std::size_t rows) : contents_(contents), rows_(rows) {}

  void show(std::size_t done) {
    const std::scoped_lock lock(mutex_);
    const double now = steady_seconds();
    if (first_ == 0) {
      first_ = done;
      first_at_ = now;
    }
    if (now < next_ || done <= first_ || done >= rows_) return;
    next_ = now + 10;
    const double each = (now - first_at_) / static_cast<double>(done - first_);
    log::info("decoding {}: {} of {}, about {} to go", contents_, done, rows_,
              format_seconds(each * static_cast<double>(rows_ - done)));
  }

 private:
  std::string_view contents_;
  std::size_t rows_;
  std::mutex mutex_;
  std::size_t first_ = 0;
  double first_at_ = 0;
  double next_ = steady_seconds() + 2;
};

class Sink final : public SampleSink {
 public:
  std::function<bool(std::size_t)> picks = [](std::size_t) { return true; };
  std::function<void(std::size_t, std::string_view)> takes;

  bool wants(std::size_t row) override { return !is_rejected(row) && picks(row); }
  void put(std::size_t row, std::string_view elements) override { takes(row, elements); }

  void reject(std::size_t row, std::string message) override {
    const std::scoped_lock lock(mutex_);
    rejected_.emplace(row, std::move(message));
  }

  std::size_t rejections() const { return rejected_.size(); }

  // Returns whether there was nothing to report.
  bool report(const SampleSource& source, const std::string& name, Problems& problems) const {
    ProblemList list(problems, name, fmt::format("{} that cannot be used", source.contents()));
    for (const auto& [row, message] : rejected_) list.add(message);
    return list.empty();
  }

 private:
  bool is_rejected(std::size_t row) {
    const std::scoped_lock lock(mutex_);
    return rejected_.contains(row);
  }

  std::mutex mutex_;
  std::map<std::size_t, std::string> rejected_;
};

bool is_intact(const fs::path& file, const CachePlan& plan) {
  try {
    const MappedFile mapped(file);
    const std::string_view bytes = mapped.bytes();
    if (bytes.size() != plan.file_bytes() || !bytes.starts_with(plan.header_bytes()) ||
        !bytes.substr(plan.header().entry_offset(0)).starts_with(plan.entry_bytes())) {
      return false;
    }
    std::atomic<bool> intact = true;
    parallel_for(plan.rows(), [&](std::size_t row) {
      if (intact && hash_bytes(bytes.substr(plan.offset_of(row), plan.bytes_of(row))) !=
                        bytes.substr(CacheHeader::hash_offset(row), CacheHeader::hash_bytes)) {
        intact = false;
      }
    });
    return intact;
  } catch (const std::runtime_error&) {
    return false;
  }
}

// Publishes with a hard link, which never replaces a file. A rename would replace the equal file of another
// process, and on NFS that breaks the workers that have it mapped. So rename is used only if the target is
// damaged or the file system has no hard links.
void adopt(const fs::path& built, const fs::path& target, const CachePlan& plan) {
  std::error_code not_linked;
  fs::create_hard_link(built, target, not_linked);
  if (not_linked && !is_intact(target, plan)) fs::rename(built, target);
}

// A marker file named by the source's stamp, so that helpers find the build without hashing all the data.
fs::path build_marker(const fs::path& drafts, const std::string& stamp, const CachePlan& plan) {
  return drafts / invitations / (Hasher().add(plan.header_bytes()).add(plan.entry_bytes()).add(stamp).hex());
}

// Decodes the rows that this process can claim, then every row that other processes have not yet finished.
void complete(CacheDraft& draft, const SampleSource& source, std::size_t rows, Sink& sink) {
  draft.gather();
  if (const std::size_t found = draft.rows_finished(); found > 0)
    log::info("{} of {} {} were decoded already", found, rows, source.contents());
  Progress progress(source.contents(), rows);
  std::atomic<std::size_t> done = draft.rows_finished();
  std::atomic<std::size_t> left_to_others = 0;
  sink.takes = [&](std::size_t row, std::string_view elements) {
    draft.put(row, elements);
    progress.show(++done + left_to_others);
  };
  sink.picks = [&](std::size_t row) {
    const bool ours = draft.claim(row);
    if (!ours && !draft.has(row)) ++left_to_others;
    return ours && !draft.has(row);
  };
  source.decode(sink);
  if (left_to_others == 0) return;

  draft.gather();
  left_to_others = draft.rows_finished() - done;
  sink.picks = [&](std::size_t row) { return !draft.has(row) && !draft.fetch(row); };
  if (draft.rows_finished() + sink.rejections() < rows) source.decode(sink);
  if (draft.rows_finished() > done) {
    log::info("{} of {} {} were decoded by other processes", draft.rows_finished() - done, rows,
              source.contents());
  }
}

bool is_full(const std::system_error& error) {
  return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

}  // namespace

fs::path cache_path(const SampleSource& source, std::size_t rows, const fs::path& folder) {
  const std::string key =
      Hasher().add(CachePlan(source, rows).header_bytes()).add(source.fingerprint()).hex();
  return place_in_cache(folder, fmt::format("{}.{}", key, source.contents()));
}

std::optional<fs::path> ensure_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                                     const fs::path& folder, Problems& problems) {
  if (!source.is_valid()) {
    decode_without_cache(source, rows, name, [](std::string_view) {}, problems);
    return std::nullopt;
  }
  remove_cache_leftovers(folder);
  const CachePlan plan(source, rows);
  fs::path target = cache_path(source, rows, folder);
  const fs::path drafts = drafts_of(target);
  // The first process to finish removes all drafts. The others then get an error and check the target again.
  for (int interruptions = 0; !is_intact(target, plan); ++interruptions) {
    if (fs::exists(target))
      log::warn("{} is damaged, so the {} are decoded again", display_path(target), source.contents());
    fs::path built;
    try {
      fs::create_directories(drafts);
      permissions::limit(drafts);
      if (interruptions == 0) announce(source, plan, folder);
      Sink sink;
      {
        CacheDraft draft(drafts, plan);
        built = draft.file();
        if (const std::string stamp = source.stamp(); !stamp.empty()) {
          fs::create_directory(drafts / invitations);
          open_file(build_marker(drafts, stamp, plan), O_WRONLY | O_CREAT);
        }
        complete(draft, source, rows, sink);
        draft.sync();
      }
      if (!sink.report(source, name, problems)) {
        remove_drafts(drafts);
        return std::nullopt;
      }
      adopt(built, target, plan);
      break;
    } catch (const std::system_error& error) {
      if (is_full(error)) remove_drafts(drafts);
      if (is_full(error) || fs::exists(built) || interruptions == 10) throw;
    }
  }
  remove_drafts(drafts);
  permissions::limit(target);
  return target;
}

bool has_unfinished_build(const fs::path& folder) {
  return std::ranges::any_of(list_drafts(folder), [](const fs::path& drafts) {
    std::error_code ignored;
    return fs::exists(drafts / invitations, ignored);
  });
}

bool help_with_cache(const SampleSource& source, const std::string& stamp, std::size_t rows,
                     const fs::path& folder, const std::stop_token& stop) {
  const CachePlan plan(source, rows);
  for (const fs::path& drafts : list_drafts(folder)) {
    if (!fs::exists(build_marker(drafts, stamp, plan))) continue;
    try {
      CacheDraft draft(drafts, plan);
      Sink sink;  // rejected rows are not reported here; ensure_cache() retries and reports them
      sink.picks = [&](std::size_t row) { return !stop.stop_requested() && draft.claim(row); };
      sink.takes = [&](std::size_t row, std::string_view elements) { draft.put(row, elements); };
      source.decode(sink);
      draft.sync();
    } catch (const std::system_error&) {
      if (fs::exists(drafts)) throw;  // missing drafts mean that the build has ended
    }
    return true;
  }
  return false;
}

bool decode_without_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                          const std::function<void(std::string_view)>& take, Problems& problems) {
  Progress progress(source.contents(), rows);
  std::mutex one_at_a_time;
  std::size_t done = 0;
  Sink sink;
  sink.takes = [&](std::size_t, std::string_view elements) {
    const std::scoped_lock lock(one_at_a_time);
    take(elements);
    progress.show(++done);
  };
  source.decode(sink);
  return sink.report(source, name, problems);
}

}  // namespace cleanfold::datasets
