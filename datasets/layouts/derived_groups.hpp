#pragma once

#include "datasets/layouts/layout.hpp"

namespace cleanfold::datasets {

// Groups that do not come from a user's column are added to the listing's table as a new column. Later code
// reads it like any other group column.

/// The value of data.group that takes each sample's group from its DICOM file.
inline constexpr std::string_view dicom_patient_group = "dicom:PatientID";

/// Adds groups from data.group_pattern or from the DICOM patient id, if the settings ask for either. A sample
/// without a group is an error.
void derive_groups(Listing& listing, const settings::Settings& settings, Problems& problems);

/// Like derive_groups(), for data to predict. A sample without a group gets a warning and a blank group.
void derive_optional_groups(Listing& listing, const settings::Settings& settings, Problems& problems);

/// The path of each row's input, with forward slashes. Empty if the samples have no files of their own.
std::vector<std::string> paths_of(const Listing& listing);

}  // namespace cleanfold::datasets
