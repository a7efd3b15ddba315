#pragma once

#include "datasets/dataset.hpp"
#include "datasets/layouts/layout.hpp"

// The columns of data.features beside images are read as a table's features are, into a cache of their own.
namespace cleanfold::datasets {

/// Sets the dataset's covariates and adds their hash. Does nothing if data.features is not set.
void read_covariates(const Listing& listing, const settings::Settings::Data& data, const fs::path& cache_dir,
                     Depth depth, Dataset& dataset, Problems& problems);

/// Likewise for new data, with the types and categories of the `trained` columns.
void read_covariates_like(const Listing& listing, const std::vector<tasks::Feature>& trained,
                          const fs::path& cache_dir, Depth depth, Dataset& dataset, Problems& problems);

}  // namespace cleanfold::datasets
