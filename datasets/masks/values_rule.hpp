#pragma once

#include "datasets/masks/census.hpp"
#include "datasets/masks/mask_list.hpp"

namespace cleanfold {

/// How the values in masks become classes.
struct MaskValuesRule {
  ClassTable table;               // has no classes if the masks are to tell them
  bool palette_as_colours;        // instead of indices, since the classes are written as colours
  std::vector<Paint> sharpen_to;  // the true values, if the masks are blurred

  /// Whether the masks' values have to be seen first: to find the classes, or in case they are blurred.
  bool needs_census(const MaskList& list) const;
  /// Throws InputError, with the reason alone.
  MaskValuesRule with_census(const Census& census, const MaskList& list) const;
};

/// From data.classes and data.ignore_label, each of which overrides the listing's, and the names of the
/// masks' segments. Throws InputError.
MaskValuesRule rule_for(const Listing& listing, const Settings::Data& data, const MaskList& list);

}  // namespace cleanfold
