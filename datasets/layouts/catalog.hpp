#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold::datasets {

/// The cases of a layout that another tool defines, before any of their files is opened.
struct Catalog {
  std::string kind;                                     // "an nnU-Net folder"
  Listing listing;                                      // has an input column, but no source yet
  std::vector<std::vector<std::string>> more_channels;  // as in FileList
  bool has_masks = true;
  std::vector<std::string> modalities;  // one for each channel, if the layout names them
};

/// Empty if data.path has none of the layouts below. Throws InputError if no case can be listed.
std::optional<Catalog> read_catalog(const settings::Settings& settings, Problems& problems);
/// Reads the headers of the catalog's images.
Listing open_catalog(Catalog catalog, const settings::Settings& settings, Problems& problems);

/// A dataset.json or a datalist.
struct Description {
  fs::path file;
  Json content;  // an object

  std::string source() const { return display_path(file); }
  /// Null if the key is missing.
  const Json& operator[](const std::string& key) const;
  /// `dataset.json: "labels": expected ..., found ...`.
  InputError unexpected(const std::string& key, std::string_view expected, const Json& found) const;
};

/// The value as short text for a message, however large the value is.
std::string describe_value(const Json& value);

/// Sets the listing's classes and ignored label from "labels", which names the values of the masks.
void read_mask_labels(const Description& description, const settings::Settings& settings, Listing& listing);

/// MONAI's datalists, and the dataset.json of the Medical Segmentation Decathlon and of nnU-Net v1.
Catalog read_datalist(const Description& description, const settings::Settings& settings, Problems& problems);
/// A raw data set of nnU-Net v2, in the order of its case identifiers.
Catalog read_nnunet(const Description& description, const settings::Settings& settings, Problems& problems);
/// A folder of images beside one of masks with the same names. Empty if data.path has no two such folders.
std::optional<Catalog> read_paired_folders(const settings::Settings& settings, Problems& problems);

/// A case in a layout that has no user-defined columns.
struct MaskedCase {
  std::string id;
  std::vector<std::string> channels;
  std::string mask;
};

/// `cases` must not be empty, and all must have the same number of channels. Paths are relative to `folder`.
Catalog catalog_of(std::string kind, const fs::path& folder, const std::vector<MaskedCase>& cases,
                   const settings::Settings& settings, Problems& problems);

}  // namespace cleanfold::datasets
