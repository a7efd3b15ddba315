#pragma once

#include <string>

#include "records/run_record.hpp"

namespace cleanfold::reports {

/// ARM/predictions.csv: the held-out predictions of the folds that are done, by repeat and in the data's
/// order.
std::string predictions_csv(const records::RunRecord& run, const std::string& arm);

/// The ensemble's outputs for new samples.
struct EnsembleOutputs {
  std::vector<double> values;  // as in Outputs
  std::vector<double> disagreement;
  std::vector<bool> labelled;
  std::vector<double> log_odds;  // as in Outputs
};

/// Has the columns of predictions.csv, with the disagreement instead of the repeat and fold. Paths of files
/// in `masks` are relative to `folder`.
std::string ensemble_csv(const tasks::Samples& samples, const EnsembleOutputs& outputs, const fs::path& masks,
                         const fs::path& folder);

/// RUN/folds.csv.
std::string folds_csv(const records::RunRecord& run);

}  // namespace cleanfold::reports
