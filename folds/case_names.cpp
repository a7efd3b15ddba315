#include "folds/case_names.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/text.hpp"

namespace cleanfold::folds {
namespace {

using Names = std::vector<std::string>;

// Removes only known extensions, because a dot may also be part of a name, as in a DICOM UID.
std::string_view without_extension(std::string_view id) {
  constexpr std::array<std::string_view, 14> extensions{".nii.gz", ".nii",  ".nrrd", ".nhdr", ".mha",
                                                        ".mhd",    ".npy",  ".dcm",  ".png",  ".jpg",
                                                        ".jpeg",   ".tiff", ".tif",  ".bmp"};
  while (id.ends_with('/')) id.remove_suffix(1);
  const std::string small = lower(id);
  const auto found = std::ranges::find_if(extensions, [&](auto ending) { return small.ends_with(ending); });
  return found == extensions.end() ? id : id.substr(0, id.size() - found->size());
}

std::string safe_name(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() > longest) text.remove_prefix(text.size() - longest);
  const auto skipped = [](char c) { return c == '.' || c == '/' || c == '-' || (c & 0xc0) == 0x80; };
  std::string name(std::ranges::find_if_not(text, skipped), text.end());
  const auto unsafe = [](unsigned char c) {
    return c <= ' ' || c == 0x7f ||
           std::string_view(R"(/\:*?"<>|)").find(static_cast<char>(c)) != std::string::npos;
  };
  std::ranges::replace_if(name, unsafe, '_');
  return name.empty() ? "_" : name;
}

bool all_differ(const Names& names) {
  std::unordered_set<std::string> seen;
  return std::ranges::all_of(names, [&](const std::string& name) { return seen.insert(lower(name)).second; });
}

}  // namespace

std::string file_stem(std::string_view id) {
  const std::string_view path = without_extension(id);
  return std::string(path.substr(path.find_last_of("/\\") + 1));
}

Names case_names(const tasks::Samples& samples) {
  constexpr std::string_view channel = "_0000";
  Names names;
  bool channels = true;
  for (const std::string& id : samples.ids) {
    names.push_back(file_stem(id));
    channels = channels && names.back() != id && names.back().ends_with(channel);
  }
  if (channels) {
    for (std::string& name : names) name.resize(name.size() - channel.size());
  }
  return all_differ(names) ? names : samples.ids;
}

Names mask_stems(const tasks::Samples& samples) {
  Names stems;
  for (const std::string& id : samples.ids) stems.push_back(safe_name(file_stem(id)));
  if (all_differ(stems)) return stems;
  Names paths;
  for (const std::string& id : samples.ids) paths.push_back(safe_name(without_extension(id)));
  if (all_differ(paths)) return paths;
  for (std::size_t row = 0; row < stems.size(); ++row) stems[row].insert(0, std::to_string(row) + '_');
  return stems;
}

}  // namespace cleanfold::folds
