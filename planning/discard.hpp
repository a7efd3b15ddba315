#pragma once

#include "base/paths.hpp"
#include "planning/plan.hpp"

namespace cleanfold::planning {

/// Removes folds from a run, for --restart and --amend. Their files move to RUN/.discarded/N, which is a
/// valid run directory. Files that the user added to a fold's folder stay in place. For each fold, the most
/// recently discarded finished result is kept.
class Discard {
 public:
  /// Changes nothing on disk. `next` is the run's new record. Throws InputError if an input file or another
  /// experiment's results would be discarded.
  Discard(const records::RunRecord& earlier, const std::vector<records::FoldKey>& folds,
          const records::RunRecord& next, const Plan& plan, const RunOptions& options);

  bool empty() const { return folds_.empty(); }
  /// "5 finished folds and 1 unfinished of arm "a" in runs/exp".
  std::string describe() const;
  /// The caller holds the run's lease. Throws InputError, before any change, if a fold is being trained.
  void carry_out() const;

 private:
  std::vector<fs::path> derived_files() const;
  void begin_copy(const fs::path& copy) const;
  void remove_superseded(const fs::path& older, const fs::path& copy) const;

  const records::RunRecord& earlier_;
  const records::RunRecord& next_;
  std::vector<records::FoldKey> folds_;  // only folds that have files, each before its trials
  std::optional<FileSet> inputs_;
};

}  // namespace cleanfold::planning
