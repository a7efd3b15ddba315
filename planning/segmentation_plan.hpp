#pragma once

#include "planning/defaults.hpp"

namespace cleanfold::planning {

/// Adds a U-Net and its training for this data and budget, as a pure function of both. `settings` has the
/// spacing. Of the masks, only the number of classes is used. docs/segmentation.md gives the rules.
void plan_segmentation(settings::Settings settings, const Fingerprint& data, const Budget& budget,
                       Proposal& proposal);

}  // namespace cleanfold::planning
