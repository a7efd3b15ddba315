#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// How the grid of another file, such as a mask or a further channel, relates to a sample's grid.
struct Alignment {
  enum class Kind {
    same_voxels,  // the headers describe the same voxels, in any order of axes
    as_stored,    // one file has no position, so the two were matched by size
    upright,      // only one image was rotated by an orientation tag, which some programs ignore
    other_grid,   // different grids in the same space, one of which covers the other
  };

  Kind kind = Kind::same_voxels;
  Affine to_other;  // from the sample's indices in LPS to the other file's stored indices
};

/// Throws InputError, with the reason alone, if `other` cannot be aligned with `sample` or the alignment is
/// ambiguous. `noun` names the sample in messages: "its image".
Alignment align(const VolumeInfo& other, const VolumeInfo& sample, std::string_view noun);

}  // namespace cleanfold::datasets
