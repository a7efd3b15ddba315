#pragma once

#include <string>
#include <vector>

#include "folds/records/run_record.hpp"

namespace cleanfold {

/// An arm of some run, under the name that tables give it.
struct Entrant {
  std::string name;
  std::string arm;
  const RunRecord* run;

  const Recipe& recipe() const { return run->find_arm(arm)->recipe; }
};

/// The run's arms, under their own names.
std::vector<Entrant> entrants_of(const RunRecord& run);

/// The arms of all runs, named RUN/ARM if there are several runs. Throws InputError, listing what differs,
/// unless the runs have the same samples, labels, groups and splits. One may have more repeats than another.
std::vector<Entrant> entrants_of(const std::vector<RunRecord>& runs);

}  // namespace cleanfold
