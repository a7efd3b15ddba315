#pragma once

#include <functional>

#include "planning/independence.hpp"
#include "reports/predictions.hpp"

namespace cleanfold {

/// The finished folds of one arm, applied as an ensemble to new data.
class Ensemble {
 public:
  /// Throws InputError if no fold is done, or if a file that a fold needs is missing or has changed.
  Ensemble(const RunRecord& run, const std::string& arm);

  std::size_t size() const { return members_.size(); }
  /// "4 of 5 folds".
  std::string describe() const;

  /// Reads the data once for each preprocessing that the folds have. Throws InputError with all its errors.
  void read(const fs::path& data, const fs::path& cache_dir, Problems& problems);
  const std::vector<Unseen>& readings() const { return readings_; }
  const Samples& samples() const { return readings_.front().data.samples; }
  /// The samples of the data from read() that the folds trained or validated on.
  Shared shared() const;

  /// Runs a worker that predicts the data, working in the empty `folder`. Segmentation masks go to its
  /// "masks" subfolder. Returns nothing if `stop` returns true meanwhile.
  std::optional<EnsembleOutputs> predict(const fs::path& folder, const std::string& device, int threads,
                                         const std::function<bool()>& stop) const;
  /// The outputs of the samples that have labels.
  struct Labelled {
    Samples samples;
    Outputs outputs;

    /// Empty if no sample has a label.
    std::vector<Metric> score() const;
  };
  Labelled labelled(const EnsembleOutputs& outputs) const;

 private:
  const RunRecord& run_;
  std::size_t folds_ = 0;
  std::map<FoldKey, Recipe> members_;  // with the tuned settings; after read(), with the new data
  std::vector<Unseen> readings_;
  SeenSamples seen_;
};

}  // namespace cleanfold
