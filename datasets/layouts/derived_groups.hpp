#pragma once

#include "datasets/layouts/layout.hpp"

namespace cleanfold {

// Groups that are in no column of the user's become one more column of the listing's table. From there on
// they are read like any others.

/// The value of data.group that takes each sample's group from its DICOM file.
inline constexpr std::string_view dicom_patient_group = "dicom:PatientID";

/// Adds the groups of data.group_pattern or of DICOM's patient id, if the settings ask for either. A sample
/// that gets none is an error.
void derive_groups(Listing& listing, const Settings& settings, Problems& problems);

/// The same for data that is only predicted, where such a sample is warned of and has a blank group.
void derive_optional_groups(Listing& listing, const Settings& settings, Problems& problems);

/// The path of each row's input, with forward slashes. Empty if the samples have no files of their own.
std::vector<std::string> paths_of(const Listing& listing);

}  // namespace cleanfold
