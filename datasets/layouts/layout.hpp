#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/decoding/source.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold::datasets {

/// The common form of all data layouts: a table with a row for each sample, and the source of their values.
struct Listing {
  std::shared_ptr<const Table> table;  // has at least one row
  Roles roles;
  std::unique_ptr<SampleSource> source;  // null after an error that leaves nothing to read
  std::vector<std::string> notes;
  fs::path folder;  // the base of the relative paths in the table
  std::size_t files_per_sample = 1;
  // Mask classes from the layout's own files. They apply if data.classes and data.ignore_label are not set.
  std::vector<settings::MaskClass> classes, regions;
  settings::MaskValues ignore_label;
};

/// Reads data.path in whichever layout it has, with the groups of derive_groups().
Listing list_samples(const settings::Settings& settings, Problems& problems);

/// data.path, and each sample's file and mask.
std::vector<fs::path> files_named(const Listing& listing, const settings::Settings& settings);

/// Throws InputError, with the remedy, for common file types that cleanfold cannot read, such as .xls.
void refuse_foreign_file(const fs::path& path);

// Each function below reads data.path. It throws InputError if no sample can be listed, and adds other errors
// to `problems`.

/// A table of features, of paths in the column data.input, or of the labels of data.array.
Listing list_spreadsheet(const settings::Settings& settings, Problems& problems);
/// A folder with a folder of images or scans for each class, in the byte order of their relative paths.
Listing list_class_folders(const settings::Settings& settings, Problems& problems);
/// An .npz file. data.label may be empty.
Listing list_archive(const settings::Settings& settings, Problems& problems);

/// The arrays that the settings can name in an .npz file.
std::vector<std::string> archive_names(const fs::path& file);

}  // namespace cleanfold::datasets
