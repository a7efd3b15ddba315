#pragma once

#include "datasets/masks/mask_list.hpp"

namespace cleanfold::datasets {

// Masks from 3D Slicer and DICOM SEG name their segments. Their numbers only give the order of drawing.

/// Assigns every segment of the masks to a class or to `ignored` by its name, and gives every class a value.
/// If `classes` is empty, each name becomes a class. Throws InputError, with the reason alone, if a segment
/// fits no class and is not ignored.
void place_segments(const MaskList& list, std::vector<settings::MaskClass>& classes,
                    settings::MaskValues& ignored);

/// The class at each position of Mask::grid(). Where segments overlap, an ignored segment always wins and a
/// background segment always loses. Other overlaps get their class from ClassTable::overlaps(), or else that
/// of the smallest segment.
std::vector<std::uint8_t> read_segments(const Mask& mask, const ClassTable& table);

/// Each set of two or more foreground classes whose segments, and no others, share a position.
std::set<std::vector<int>> overlaps_in(const Mask& mask, const ClassTable& table);

}  // namespace cleanfold::datasets
