#pragma once

#include "datasets/masks/mask_list.hpp"

namespace cleanfold {

// Masks from 3D Slicer and in DICOM SEG name their segments, and number them in the order of their drawing.

/// Gives every segment of the masks to a class or to `ignored` by its name, and every class a value. Without
/// `classes`, each name becomes one. Throws InputError, with the reason alone, if a segment has no place.
void place_segments(const MaskList& list, std::vector<MaskClass>& classes, MaskValues& ignored);

/// The class at each position of Mask::grid(). Where segments overlap, the smaller counts; what is
/// ignored hides all, and the background nothing.
std::vector<std::uint8_t> read_segments(const Mask& mask, const ClassTable& table);

}  // namespace cleanfold
