#pragma once

#include <functional>

#include "planning/independence.hpp"
#include "records/test_results.hpp"
#include "reports/predictions.hpp"

namespace cleanfold::runner {

/// The finished folds of one arm, applied as an ensemble to new data. A final model is an ensemble of one.
class Ensemble {
 public:
  /// Throws InputError if no fold is done, or if a file that a fold needs is missing or has changed.
  Ensemble(const records::RunRecord& run, const records::Predictor& predictor);

  std::size_t size() const { return members_.size(); }
  /// "4 of 5 folds", or "the final model".
  std::string describe() const;

  /// Reads the data once for each preprocessing that the folds have. Throws InputError with all its errors.
  void read(const fs::path& data, const fs::path& cache_dir, Problems& problems);
  const std::vector<datasets::InferenceData>& readings() const { return readings_; }
  const tasks::Samples& samples() const { return readings_.front().data.samples; }
  /// The samples of the data from read() that the folds trained or validated on.
  planning::LeakedSamples shared() const;

  /// Runs a worker that predicts the data, working in the empty `folder`. Segmentation masks go to its
  /// "masks" subfolder. Returns nothing if `stop` returns true meanwhile.
  std::optional<reports::EnsembleOutputs> predict(const fs::path& folder, const std::string& device,
                                                  int threads, const std::function<bool()>& stop) const;
  /// The outputs of the samples that have labels.
  records::TestOutputs labelled(const reports::EnsembleOutputs& predicted) const;
  /// The means of the members' thresholds. Empty for the default.
  const std::vector<double>& thresholds() const { return thresholds_; }

 private:
  const records::RunRecord& run_;
  std::size_t folds_ = 0;
  std::map<records::FoldKey, records::Recipe>
      members_;  // with the tuned settings; after read(), with the new data
  std::vector<datasets::InferenceData> readings_;
  datasets::SeenSamples seen_;
  std::vector<double> thresholds_;
};

/// Empty if no sample has a label.
std::vector<tasks::Metric> score_labelled(const records::TestOutputs& labelled);

}  // namespace cleanfold::runner
