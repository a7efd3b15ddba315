#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold {

/// The cases of a layout that another tool defines, before any of their files is opened.
struct Catalog {
  std::string kind;                                     // "an nnU-Net folder"
  Listing listing;                                      // without its source; it has an input column
  std::vector<std::vector<std::string>> more_channels;  // as in FileList
  bool has_masks = true;
  std::vector<std::string> modalities;  // of each channel, if the layout names them
};

/// Empty if data.path has none of the layouts below. Throws InputError if no case can be listed.
std::optional<Catalog> read_catalog(const Settings& settings, Problems& problems);
/// Reads the headers of its images.
Listing open_catalog(Catalog catalog, const Settings& settings, Problems& problems);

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

/// A value for a message: short, whatever its size.
std::string describe_value(const Json& value);

/// Sets the listing's classes and ignored label from "labels", which names the values of the masks.
void read_mask_labels(const Description& description, const Settings& settings, Listing& listing);

/// MONAI's datalists, and the dataset.json of the Medical Segmentation Decathlon and of nnU-Net v1.
Catalog read_datalist(const Description& description, const Settings& settings, Problems& problems);
/// A raw data set of nnU-Net v2, in the order of its case identifiers.
Catalog read_nnunet(const Description& description, const Settings& settings, Problems& problems);
/// A folder of images beside one of masks with the same names. Empty if data.path has no two such folders.
std::optional<Catalog> read_paired_folders(const Settings& settings, Problems& problems);

/// A case of a layout that has no columns of the user's.
struct MaskedCase {
  std::string id;
  std::vector<std::string> channels;
  std::string mask;
};

/// There is at least one case, and all have as many channels. Paths are relative to `folder`.
Catalog catalog_of(std::string kind, const fs::path& folder, const std::vector<MaskedCase>& cases,
                   const Settings& settings, Problems& problems);

}  // namespace cleanfold
