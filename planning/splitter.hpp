#pragma once

#include <optional>

#include "datasets/dataset.hpp"
#include "records/run_record.hpp"

namespace cleanfold::planning {

/// Gives a plan its samples and splits. A new run keeps together all copies found in any arm's data. A
/// continued run keeps together the same samples as when it began, so its splits never change.
class Splitter {
 public:
  /// Call this once for each distinct data set of the arms.
  void add(const datasets::Dataset& data, const settings::Settings& settings,
           const std::optional<records::RunRecord>& earlier, records::RunRecord& record, Problems& problems);

  /// Returns the leaks in the record's splits, using the findings from all data sets. Also adds a warning
  /// with a remedy for each.
  std::vector<std::string> report_leaks(const records::RunRecord& record, Problems& problems) const;

 private:
  tasks::Samples found_;
  bool has_names_ = false;
};

}  // namespace cleanfold::planning
