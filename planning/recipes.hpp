#pragma once

#include "planning/defaults.hpp"

// The recipes for tasks that predict whole samples. docs/recipes.md has their evidence.
namespace cleanfold::planning {

void propose_for_rows(const settings::Settings& settings, const Fingerprint& data, Proposal& proposal);

/// Three arms: from scratch, fine-tuned and frozen. Images are made smaller if the budget needs it.
void propose_for_images(const settings::Settings& settings, const Fingerprint& data, const Budget& budget,
                        Proposal& proposal);

}  // namespace cleanfold::planning
