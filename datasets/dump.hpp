#pragma once

#include "base/files.hpp"

namespace cleanfold {

/// Writes each sample of `cache` to ROW.npy in `folder`, and its classes to ROW.mask.npy unless `masks` is
/// empty. Images and volumes also get a contact sheet, sheet.png.
void dump_samples(const fs::path& cache, const fs::path& masks, const fs::path& folder,
                  bool scaled_by_sample);

}  // namespace cleanfold
