#pragma once

#include <string>

#include "records/run_record.hpp"

namespace cleanfold {

/// ARM/predictions.csv: the held-out predictions of the folds that are done, by repeat and in the data's
/// order.
std::string predictions_csv(const RunRecord& run, const std::string& arm);

/// What the folds together gave for each of some new samples.
struct EnsembleOutputs {
  std::vector<double> values;  // as in Outputs
  std::vector<double> disagreement;
  std::vector<bool> labelled;
  std::vector<double> log_odds;  // as in Outputs
};

/// With the columns of predictions.csv, but the disagreement for the repeat and fold. The files in `masks`
/// are named as seen from `folder`.
std::string ensemble_csv(const Samples& samples, const EnsembleOutputs& outputs, const fs::path& masks,
                         const fs::path& folder);

/// RUN/folds.csv.
std::string folds_csv(const RunRecord& run);

}  // namespace cleanfold
