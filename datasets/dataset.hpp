#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/cache/sample_cache.hpp"
#include "settings/settings.hpp"
#include "tasks/samples.hpp"

namespace cleanfold {

/// The data of one arm, checked and decoded.
struct Dataset {
  Samples samples;
  std::vector<std::string> supplied_folds;  // the cells of folds.column
  std::vector<Column> other_columns;        // those that are not the input, label, group or folds.column
  bool has_id_column = false;               // else the ids are the paths or the row numbers
  std::vector<std::string> paths;           // of each sample's input; empty if they have no files
  std::vector<std::string> dicom_patients;  // see SampleSource::patients()
  std::optional<bool> pet_in_suv;           // if they are PET in DICOM
  SampleLayout layout;
  std::vector<std::int64_t> median_shape;  // for segmentation: of the samples, axis by axis, channels first
  std::vector<Feature> features;           // for a table
  double chance_pairs = 0;  // for a table: how many pairs of rows independent features would make equal
  std::size_t files_per_sample = 1;
  std::vector<fs::path> files;          // that it names
  std::vector<MaskClass> mask_classes;  // for segmentation: data.classes and data.ignore_label, as settled
  MaskValues ignore_label;
  std::vector<std::string> notes;  // what was decided on the user's behalf, a sentence each
  std::string lost_digits;         // see describe_lost_digits(); it stops a new run

  // Empty with Depth::headers.
  fs::path cache;
  fs::path masks;                           // for segmentation: a MaskCache
  fs::path edges;                           // for a graph: see read_edges()
  std::vector<std::string> content_hashes;  // of each sample's decoded values
  std::vector<std::string> origins;         // see origins_of()
  std::vector<std::string> other_hashes;    // of all else that results depend on, such as masks and edges
};

enum class Depth {
  headers,  // tables and the headers of files alone: light enough for a login node
  decode,
};

}  // namespace cleanfold
