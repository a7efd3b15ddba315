#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// How another file lies on a sample's.
struct Alignment {
  enum class Kind {
    same_voxels,  // in any order of axes, by the files' own account
    as_stored,    // one of the two says nothing of its position, so their sizes decided
    upright,      // only one of two images has been turned by an orientation tag, which not all programs heed
    other_grid,   // in the same space, where one covers the other
  };

  Kind kind = Kind::same_voxels;
  Affine to_other;  // from the sample's indices in LPS to the other's, as it is stored
};

/// Throws InputError, with the reason alone, if there is no way or more than one to lay `other` on `sample`.
/// `noun` is what the user knows the sample as: "its image".
Alignment align(const VolumeInfo& other, const VolumeInfo& sample, std::string_view noun);

}  // namespace cleanfold
