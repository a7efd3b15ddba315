#pragma once

#include <string>

#include "records/run_record.hpp"

namespace cleanfold::reports {

inline bool has_group_predictions(const tasks::Samples& samples) {
  return !samples.groups.empty() && !samples.task->has_masks;
}

/// The content of an arm's ArmFiles: the held-out predictions of the folds that are done, by repeat and in
/// the data's order. A table that does not apply is empty.
struct ArmTables {
  std::string predictions, group_predictions, attention;
};

ArmTables arm_tables(const records::RunRecord& run, const std::string& arm);

/// The ensemble's outputs for new samples.
struct EnsembleOutputs {
  tasks::Outputs outputs;            // without losses
  std::vector<double> disagreement;  // for each row of `outputs`
  std::vector<bool> labelled;        // for each sample
  bool has_bags = false;
};

/// Has the columns of predictions.csv, with the disagreement instead of the repeat and fold. Paths of files
/// in `masks` are relative to `folder`.
std::string ensemble_csv(const tasks::Samples& samples, const EnsembleOutputs& ensemble,
                         const fs::path& masks, const fs::path& folder);
/// A row for each group. A sample without a group is one by itself.
std::string ensemble_groups_csv(tasks::Samples samples, const EnsembleOutputs& ensemble);

/// RUN/folds.csv.
std::string folds_csv(const records::RunRecord& run);

}  // namespace cleanfold::reports
