#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/decoding/source.hpp"
#include "datasets/formats/npz.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// A source of the arrays `parts` of an archive, concatenated along their first axis. guess_array_info()
/// decides between features, images and volumes. Throws InputError for anything else.
std::unique_ptr<SampleSource> open_arrays(std::shared_ptr<const Npz> archive, std::vector<std::string> parts,
                                          const settings::Settings::Preprocess& preprocess,
                                          std::vector<std::string>& notes);

}  // namespace cleanfold::datasets
