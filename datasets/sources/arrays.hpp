#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasets/decoding/source.hpp"
#include "datasets/formats/npz.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// Arrays of an archive, joined along their first axis: features, images or volumes, as
/// guess_array_info() tells them. Throws InputError for anything else.
std::unique_ptr<SampleSource> open_arrays(std::shared_ptr<const Npz> archive, std::vector<std::string> parts,
                                          const Settings::Preprocess& preprocess,
                                          std::vector<std::string>& notes);

}  // namespace cleanfold
