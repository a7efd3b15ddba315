#pragma once

#include <functional>

#include "planning/independence.hpp"
#include "reports/predictions.hpp"

namespace cleanfold {

/// The folds of one arm that are done, applied together to other data.
class Ensemble {
 public:
  /// Throws InputError if there is none, or if a file that one needs is gone or has changed.
  Ensemble(const RunRecord& run, const std::string& arm);

  std::size_t size() const { return members_.size(); }
  /// "4 of 5 folds".
  std::string describe() const;

  /// Reads the data once for each preprocessing that the folds have. Throws InputError with all its errors.
  void read(const fs::path& data, const fs::path& cache_dir, Problems& problems);
  const std::vector<Unseen>& readings() const { return readings_; }
  const Samples& samples() const { return readings_.front().data.samples; }
  /// What the folds trained or validated on, of that data.
  Shared shared() const;

  /// Has a worker predict it in the empty `folder`, into whose "masks" those of a segmentation go. Nothing if
  /// `stop` says so meanwhile.
  std::optional<EnsembleOutputs> predict(const fs::path& folder, const std::string& device, int threads,
                                         const std::function<bool()>& stop) const;
  /// The outputs of the samples that have labels.
  struct Labelled {
    Samples samples;
    Outputs outputs;

    /// Empty if there are none.
    std::vector<Metric> score() const;
  };
  Labelled labelled(const EnsembleOutputs& outputs) const;

 private:
  const RunRecord& run_;
  std::size_t folds_ = 0;
  std::map<FoldKey, Recipe> members_;  // with the settings that tuning chose; once read, with that data
  std::vector<Unseen> readings_;
  SeenSamples seen_;
};

}  // namespace cleanfold
