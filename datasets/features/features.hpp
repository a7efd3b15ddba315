#pragma once

#include <memory>

#include "datasets/dataset.hpp"
#include "datasets/decoding/source.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold::datasets {

/// Opens the feature columns of a table as float32: numbers, category codes, and NaN for missing values. Sets
/// the dataset's features and chance_pairs, and adds notes on how the columns were interpreted. Any other
/// cell or column is an error, and the result is then null.
std::unique_ptr<SampleSource> open_features(const Table& table, const Roles& roles,
                                            const settings::Settings::Data& data, Dataset& dataset,
                                            Problems& problems);

/// The column of each `trained` feature. If one is missing, that is an error and the result is empty.
std::vector<std::size_t> find_trained_columns(const Table& table, const std::vector<tasks::Feature>& trained,
                                              Problems& problems);

/// Like open_features(), for columns that match the `trained` features in order. Each column keeps its
/// trained type and category codes. New categories get the next codes.
std::unique_ptr<SampleSource> open_features_like(const Table& table, const Roles& roles,
                                                 const std::vector<tasks::Feature>& trained, Dataset& dataset,
                                                 Problems& problems);

}  // namespace cleanfold::datasets
