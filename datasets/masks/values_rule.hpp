#pragma once

#include "datasets/layouts/layout.hpp"
#include "datasets/masks/class_table.hpp"

namespace cleanfold {

/// What the settings and the layout say of the values in masks.
struct MaskValuesRule {
  ClassTable table;         // has no classes if the masks are to tell them
  bool palette_as_colours;  // instead of indices, since the classes are written as colours
};

/// data.classes and data.ignore_label, each of which overrides the listing's. Throws InputError.
MaskValuesRule rule_for(const Listing& listing, const Settings::Data& data);

}  // namespace cleanfold
