#pragma once

#include <string>
#include <vector>

#include "records/run_record.hpp"

namespace cleanfold::reports {

/// An arm of some run, with its display name for tables.
struct ComparedArm {
  std::string name;
  std::string arm;
  const records::RunRecord* run;
  bool is_reference = false;  // the user chose this arm as the baseline for all others

  const records::Recipe& recipe() const { return run->find_arm(arm)->recipe; }
};

/// The run's arms, under their own names. The reference is its metrics.reference.
std::vector<ComparedArm> compared_arms_of(const records::RunRecord& run);

/// The arms of all runs, named RUN/ARM if there are several runs. Throws InputError, listing what differs,
/// unless the runs have the same samples, labels, groups and splits. One may have more repeats than another.
/// The reference is that of the first run.
std::vector<ComparedArm> compared_arms_of(const std::vector<records::RunRecord>& runs);

/// For --reference. Throws InputError if no arm has the name.
void set_reference(std::vector<ComparedArm>& compared_arms, const std::string& name);

}  // namespace cleanfold::reports
