#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/cache/sample_cache.hpp"
#include "settings/settings.hpp"
#include "tasks/attribute.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::datasets {

/// The data of one arm, checked and decoded.
struct Dataset {
  tasks::Samples samples;
  std::vector<std::string> supplied_folds;   // the cells of folds.column
  std::vector<tasks::Column> other_columns;  // all except the input, label, group and folds.column
  bool has_id_column = false;                // if false, the ids are the paths or the row numbers
  std::vector<std::string> paths;            // each sample's input file; empty if samples have no files
  std::vector<std::string> dicom_patients;   // see SampleSource::patients()
  std::optional<bool> pet_in_suv;            // set only for PET in DICOM
  SampleLayout layout;
  // For segmentation: the samples' median on each axis, channels first.
  std::vector<std::int64_t> median_shape;
  std::vector<std::int64_t> largest_shape;  // likewise, of the sample with the most positions
  std::size_t most_positions = 0;           // of any mask, on its own grid
  // For segmentation: each mask's millimetres along each axis. An entry is empty if its file gives none.
  std::vector<std::vector<double>> spacings;
  std::vector<tasks::Feature> features;  // for a table
  double chance_pairs = 0;       // for a table: expected pairs of equal rows, if features are independent
  tasks::Covariates covariates;  // their cache is empty with Depth::headers
  tasks::Cohort cohort;
  std::size_t files_per_sample = 1;
  std::vector<fs::path> files;  // see files_named()
  std::vector<settings::MaskClass>
      mask_classes;  // for segmentation: data.classes and data.ignore_label, resolved
  settings::MaskValues ignore_label;
  std::vector<std::string> notes;  // decisions made for the user, one sentence each
  std::string lost_digits;         // see describe_lost_digits(); if set, a new run is refused

  // Empty with Depth::headers.
  fs::path cache;
  fs::path masks;                           // for segmentation: a MaskCache
  fs::path edges;                           // for a graph: see read_edges()
  std::vector<std::string> content_hashes;  // a hash of each sample's decoded values
  std::vector<std::string> origins;         // see origins_of()
  // Hashes of other inputs that affect results, such as masks and edges.
  std::vector<std::string> other_hashes;

  /// The columns that a network is given, alone or beside images, and the cache that has them.
  const std::vector<tasks::Feature>& columns() const {
    return features.empty() ? covariates.features : features;
  }
  const fs::path& columns_cache() const { return features.empty() ? covariates.cache : cache; }
};

enum class Depth {
  headers,  // read only tables and file headers: light enough for a login node
  decode,
};

}  // namespace cleanfold::datasets
