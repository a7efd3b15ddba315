#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "datasets/decoding/cache_plan.hpp"

namespace cleanfold {

/// One process's part in building a cache. All who build the same cache, on any hosts and at any times, have
/// a file in one folder. Each file has the cache's layout and one writer, and a row in it is finished if it
/// has its hash. So whatever the others do or fail to do, their rows can be taken or left.
///
/// A failure is a std::system_error. All but the constructor and gather() may be called from several threads.
class CacheDraft {
 public:
  CacheDraft(fs::path folder, const CachePlan& plan);

  const fs::path& file() const { return file_; }
  bool has(std::size_t row) const { return finished_[row]; }
  std::size_t rows_finished() const { return count_; }

  /// Whether it falls to this process to decode the row: runs of rows go to whoever asks first. That only
  /// spares work, since one who has claimed a row may never finish it.
  bool claim(std::size_t row);
  void put(std::size_t row, std::string_view elements);
  /// Copies every row that another has finished, and removes the files of those who have died.
  void gather();
  /// Copies one such row, from the files that gather() last saw.
  bool fetch(std::size_t row);
  /// Makes the finished rows last, and shows them to other hosts.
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

}  // namespace cleanfold
