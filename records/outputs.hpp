#pragma once

#include <optional>

#include "base/manifest.hpp"
#include "records/fold_files.hpp"

// Manifests record which files of a run directory cleanfold wrote.

namespace cleanfold::records {

/// Lists the files derived from the folds, such as summary.json. Use it under the run's lease.
Manifest run_manifest(const fs::path& run);
/// Lists the files that a fold's workers wrote. Use it under the fold's lease.
Manifest fold_manifest(const FoldFiles& files);

/// The tables in an arm's folder.
struct ArmFiles {
  fs::path folder;
  fs::path predictions = folder / "predictions.csv";
  fs::path group_predictions = folder / "group-predictions.csv";
  fs::path attention = folder / "attention.csv";
};
inline constexpr const char* label_errors_file = "label-errors.csv";

/// The results on data.test of an arm's ensemble, or of its final model.
struct TestFiles {
  fs::path folder;
  fs::path scores = folder / "test.json";
  fs::path predictions = folder / "test-predictions.csv";
  fs::path group_predictions = folder / "test-group-predictions.csv";
  fs::path outputs = folder / "test-outputs.json";
  fs::path masks = folder / "test-masks";

  std::vector<fs::path> all() const { return {scores, predictions, group_predictions, outputs, masks}; }
};

/// The checksum in NUMBER-CHECKSUM.safetensors; nothing for a file of any other name.
std::optional<std::string> checksum_of_checkpoint(const fs::path& file);

/// The fold's existing files and folders that have one of cleanfold's names. The result is first and the
/// manifest last. Trials, TensorBoard events and the lease are not included.
std::vector<fs::path> entries_of(const FoldFiles& files);

/// Call before a worker starts. Clears the paths that the worker publishes to when it ends.
void clear_fold_outputs(const FoldFiles& files);
/// Call after a worker has ended. Adds its files to the manifest, and ignores disk errors.
void list_fold_outputs(const FoldFiles& files);
/// Adds the files that a worker rewrites during training to the manifest, in case the worker was killed.
void list_working_files(const FoldFiles& files);

void remove_checkpoints(const FoldFiles& files);

}  // namespace cleanfold::records
