#pragma once

#include "base/paths.hpp"

namespace cleanfold::datasets {

/// Writes each sample of `cache` to ROW.npy in `folder`, and its classes to ROW.mask.npy unless `masks` is
/// empty. Images and volumes also get a contact sheet, sheet.png. An earlier dump is replaced. Throws
/// InputError before writing anything if any other file, or one of `inputs`, would be overwritten.
void dump_samples(const fs::path& cache, const fs::path& masks, const fs::path& folder, bool scaled_by_sample,
                  const FileSet& inputs);

}  // namespace cleanfold::datasets
