#pragma once

#include <optional>

#include "base/manifest.hpp"
#include "records/fold_files.hpp"

// Which files of a run directory are cleanfold's.

namespace cleanfold {

/// Of what is derived from the folds, such as summary.json. It is used under the run's lease.
Manifest run_manifest(const fs::path& run);
/// Of what a fold's workers wrote. It is used under the fold's lease.
Manifest fold_manifest(const FoldFiles& files);

/// An arm's results on data.test.
struct TestFiles {
  fs::path folder;
  fs::path scores = folder / "test.json";
  fs::path predictions = folder / "test-predictions.csv";
  fs::path masks = folder / "test-masks";
};

/// The checksum in NUMBER-CHECKSUM.safetensors; nothing for a file of any other name.
std::optional<std::string> checksum_of_checkpoint(const fs::path& file);

/// The files and folders of a fold that are there and have one of cleanfold's names: the result first, the
/// manifest last, and neither trials, events nor the lease.
std::vector<fs::path> entries_of(const FoldFiles& files);

/// Before a worker starts: frees the names that it publishes at its end.
void clear_fold_outputs(const FoldFiles& files);
/// After it has ended: enters what it wrote in the manifest, as far as the disk allows.
void list_fold_outputs(const FoldFiles& files);
/// Enters the files that a worker rewrites as it goes, for one that may have been killed.
void list_working_files(const FoldFiles& files);

void remove_checkpoints(const FoldFiles& files);

}  // namespace cleanfold
