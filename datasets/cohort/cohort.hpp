#pragma once

#include "datasets/dataset.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold::datasets {

/// The attributes that metrics.by names, and those to audit: the columns without a role, and the properties
/// of the files. `dataset` has its samples and paths. Without files, it leaves out their properties.
tasks::Cohort cohort_of(const Listing& listing, const Dataset& dataset, const settings::Settings& settings,
                        Problems& problems);

}  // namespace cleanfold::datasets
