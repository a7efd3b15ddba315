#pragma once

#include <optional>

#include "datasets/dataset.hpp"
#include "records/run_record.hpp"

namespace cleanfold {

/// Gives a plan its samples and splits. A new run keeps together the copies that the data of any arm shows. A
/// run that is continued keeps together what it did when it began, so none of its splits changes.
class Splitter {
 public:
  /// For each distinct data set of the arms.
  void add(const Dataset& data, const Settings& settings, const std::optional<RunRecord>& earlier,
           RunRecord& record, Problems& problems);

  /// The leaks of the record's splits, by all that the data shows. Each is also a warning, with its remedy.
  std::vector<std::string> report_leaks(const RunRecord& record, Problems& problems) const;

 private:
  Samples found_;
};

}  // namespace cleanfold
