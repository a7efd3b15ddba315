#pragma once

#include "datasets/masks/mask_list.hpp"
#include "datasets/masks/value_histogram.hpp"

namespace cleanfold::datasets {

/// How the values in masks become classes.
struct MaskValuesRule {
  ClassTable table;                // has no classes if they are to be inferred from the masks
  bool palette_as_colours;         // read colours, not indices, as the classes are given as colours
  std::vector<MaskValue> snap_to;  // the true values, if the masks are blurred

  /// Whether the masks' values have to be seen first: to find the classes, or in case they are blurred.
  bool needs_histogram(const MaskList& list) const;
  /// This rule with the classes and true values from `histogram`. Throws InputError with the reason alone.
  MaskValuesRule with_histogram(const ValueHistogram& histogram, const MaskList& list) const;
};

/// Builds the rule from data.classes and data.ignore_label, each of which overrides the listing's, and from
/// the names of the masks' segments. Throws InputError.
MaskValuesRule rule_for(const Listing& listing, const settings::Settings::Data& data, const MaskList& list);

}  // namespace cleanfold::datasets
