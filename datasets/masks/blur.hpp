#pragma once

#include "datasets/masks/census.hpp"

namespace cleanfold {

// Masks that went through JPEG, or were resized or drawn with anti-aliasing, have stray values along their
// edges.

/// Whether the values span 32 levels, and those that occur only among others and never fill an area are at
/// least three and outnumber those that do.
bool looks_blurred(const Census& census);

/// The values that blurred masks had before. Throws InputError, with the reason alone, if they are in doubt.
std::vector<Paint> true_values(const Census& census, bool jpeg);
/// The same where `table` lists them. Throws if they do not account for the masks, or are too near each
/// other.
std::vector<Paint> true_values(const Census& census, const ClassTable& table);

/// The one of `values`, which are greys or colours, that is nearest.
Paint nearest_of(std::span<const Paint> values, Paint paint);

/// Gives each pixel the nearest of `values`. An edge between two classes gets one of those two, even where it
/// passes through the value of a third.
void sharpen(std::span<Paint> image, std::size_t width, std::span<const Paint> values);

}  // namespace cleanfold
