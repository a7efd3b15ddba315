#pragma once

#include <functional>

#include "datasets/layouts/layout.hpp"
#include "datasets/masks/class_table.hpp"
#include "datasets/masks/mask_record.hpp"
#include "datasets/preprocess/align.hpp"
#include "datasets/sources/file_list.hpp"

namespace cleanfold::datasets {

/// What the headers of a mask and its image say.
struct Mask {
  ListedFile file;      // not readable if the mask has been refused
  std::string palette;  // RGB triples, if it holds indices
  MaskGrids grids;
  Alignment alignment;
  bool absent = false;  // the case has no mask; `file` is its image, which gives the grid
  bool jpeg = false;
  std::optional<VolumeInfo> reference_grid;  // for a DICOM SEG, which has no grid: its image's

  bool is_given() const { return !absent && file.readable(); }
  /// Whether the mask is an 8-bit grey or colour image, which may have been blurred.
  bool is_picture(bool palette_as_colours) const;
  /// The grid on which the mask is read. It has one channel unless the mask has colours.
  VolumeInfo grid() const;
  std::span<const Segment> segments() const;
  /// The pixels of a mask for which is_picture() holds.
  std::vector<MaskValue> mask_values() const;

  /// Applies `classify` to the value at each position, in the file's stored order; it is called once for each
  /// run of equal values. Throws InputError, with the reason alone, at a value that is not a valid MaskValue.
  std::vector<std::uint8_t> read(bool palette_as_colours,
                                 const std::function<std::uint8_t(MaskValue)>& classify) const;
};

struct MaskList {
  FileList files;
  std::vector<Mask> masks;

  bool is_valid() const;
  /// The number of values in the largest mask, on any of its grids.
  std::size_t most_values() const;
};

/// Reads the headers of the masks in the listing's label column, and aligns each mask with its sample. Throws
/// InputError if the samples are of a kind that cannot have masks. With `optional`, an empty cell or a
/// missing label column gives a Mask that is `absent`.
MaskList list_masks(const Listing& listing, const settings::Settings::Preprocess& preprocess,
                    Problems& problems, bool optional = false);

/// The grids that preprocessing takes an image through. It needs no mask.
MaskGrids grids_of(const VolumeInfo& image, const settings::Settings::Preprocess& preprocess);

}  // namespace cleanfold::datasets
