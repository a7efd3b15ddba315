#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "datasets/decoding/cache_plan.hpp"

namespace cleanfold::datasets {

/// One process's partial copy of a cache under construction. Every process that builds the same cache, on any
/// host and at any time, writes its own draft file in one shared folder. A draft has the cache's layout, and
/// a row in it is finished if it matches its hash. So a process can safely copy rows from other drafts, and
/// never depends on the other processes.
///
/// A failure is a std::system_error. All but the constructor and gather() may be called from several threads.
class CacheDraft {
 public:
  CacheDraft(fs::path folder, const CachePlan& plan);

  const fs::path& file() const { return file_; }
  bool has(std::size_t row) const { return finished_[row]; }
  std::size_t rows_finished() const { return count_; }

  /// Whether this process should decode the row. Each block of rows goes to the process that asks first. A
  /// claim only avoids duplicate work: the claiming process may never finish the row.
  bool claim(std::size_t row);
  void put(std::size_t row, std::string_view elements);
  /// Copies every finished row from the other drafts, and removes the drafts of dead processes.
  void gather();
  /// Copies one row from the drafts that gather() last saw. Returns false if none has finished it.
  bool fetch(std::size_t row);
  /// Flushes the finished rows to disk, which also makes them visible to other hosts.
  void sync() const;

 private:
  void write_at(std::size_t offset, std::string_view bytes) const;

  fs::path folder_;
  const CachePlan& plan_;
  fs::path file_;
  Descriptor descriptor_;
  std::vector<std::atomic<bool>> finished_;
  std::atomic<std::size_t> count_ = 0;
  std::atomic<double> next_sync_;
  std::vector<Descriptor> others_;
  std::atomic<std::size_t> last_giver_ = 0;
  std::mutex claiming_;
  std::vector<std::optional<bool>> claims_;
};

}  // namespace cleanfold::datasets
