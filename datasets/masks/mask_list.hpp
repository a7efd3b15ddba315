#pragma once

#include <functional>

#include "datasets/layouts/layout.hpp"
#include "datasets/masks/class_table.hpp"
#include "datasets/masks/mask_record.hpp"
#include "datasets/preprocess/align.hpp"
#include "datasets/sources/file_list.hpp"

namespace cleanfold {

/// What the headers of a mask and its image say.
struct Mask {
  ListedFile file;      // not readable if the mask has been refused
  std::string palette;  // RGB triples, if it holds indices
  MaskGrids grids;
  Alignment alignment;
  bool absent = false;  // then `file` is the image, which gives the grid
  bool jpeg = false;
  std::optional<VolumeInfo> laid_on;  // the image of a DICOM segmentation, which has no grid of its own

  bool is_given() const { return !absent && file.readable(); }
  /// Whether it holds greys or colours of 8 bits, which may have been blurred.
  bool is_picture(bool palette_as_colours) const;
  /// That it is read on, with one channel unless it has colours.
  VolumeInfo grid() const;
  std::span<const Segment> segments() const;
  /// The pixels of a picture.
  std::vector<Paint> paints() const;

  /// What `classify` makes of the value at each position, as the file stores them. It is not asked again
  /// within a run of equal values. Throws InputError, with the reason alone, at one that is no Paint.
  std::vector<std::uint8_t> read(bool palette_as_colours,
                                 const std::function<std::uint8_t(Paint)>& classify) const;
};

struct MaskList {
  FileList files;
  std::vector<Mask> masks;

  bool sound() const;
  /// Of the largest mask, on any of its grids.
  std::size_t most_values() const;
};

/// Reads the headers of the masks in the listing's label column, and lays each on its sample. Throws
/// InputError if the samples are not of a kind that has masks. If they are `optional`, an empty cell or
/// the lack of that column makes an absent one.
MaskList list_masks(const Listing& listing, const Settings::Preprocess& preprocess, Problems& problems,
                    bool optional = false);

/// The grids that preprocessing takes an image through. It needs no mask.
MaskGrids grids_of(const VolumeInfo& image, const Settings::Preprocess& preprocess);

}  // namespace cleanfold
