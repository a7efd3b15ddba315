#pragma once

#include <memory>

#include "datasets/dataset.hpp"
#include "datasets/decoding/source.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold {

/// The feature columns of a table as float32: numbers, the codes of categories, and NaN for what is missing.
/// Sets the dataset's features and chance_pairs, and notes what was taken as what. A cell or column that is
/// none of those is an error, and then there is no source.
std::unique_ptr<SampleSource> open_features(const Table& table, const Roles& roles,
                                            const Settings::Data& data, Dataset& dataset, Problems& problems);

/// The same for columns that are the `trained` features, in their order. Each keeps its kind and the codes of
/// its categories, which new ones follow.
std::unique_ptr<SampleSource> open_features_like(const Table& table, const Roles& roles,
                                                 const std::vector<Feature>& trained, Dataset& dataset,
                                                 Problems& problems);

}  // namespace cleanfold
