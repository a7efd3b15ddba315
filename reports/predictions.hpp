#pragma once

#include <string>

#include "folds/records/run_record.hpp"

namespace cleanfold {

/// ARM/predictions.csv: the held-out predictions of the folds that are done, by repeat and in the data's
/// order.
std::string predictions_csv(const RunRecord& run, const std::string& arm);

/// RUN/folds.csv.
std::string folds_csv(const RunRecord& run);

}  // namespace cleanfold
