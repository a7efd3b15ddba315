#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/problems.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

// Helpers for the layouts that use folders instead of a table.

/// Whether the file is left by an operating system or an archiver, such as "._scan.nii.gz".
bool is_hidden(const fs::path& path);

/// The length of the name's image or scan extension, such as ".nii.gz". 0 if it has no such extension.
std::size_t sample_ending(std::string_view name);

/// The length of nnU-Net's channel number, "_0000".
inline constexpr std::size_t channel_suffix = 5;
bool ends_in_a_channel(std::string_view stem);

/// The names in a folder that are not hidden, in byte order.
std::vector<std::string> visible_names(const fs::path& folder);

struct FolderContents {
  std::vector<std::string> samples;  // images, scans and folders of a DICOM series, in byte order
  std::vector<std::string> others;
};

/// All files at any depth of `root / below` that are not hidden, relative to `root`. A folder directly in
/// `root` is never treated as a DICOM series. `below` is empty or ends in a slash.
FolderContents find_samples(const fs::path& root, const std::string& below = "");

/// `reason` completes "3 files left out, ...".
void warn_of_left_out(const std::string& source, std::vector<std::string> files, std::string_view reason,
                      Problems& problems);

/// Reports each setting that names a column.
void refuse_columns(const settings::Settings& settings, const std::string& source, Problems& problems);

}  // namespace cleanfold::datasets
