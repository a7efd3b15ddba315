#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "datasets/layouts/catalog.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// The subfolder of `root` that matches the earliest of `names`, ignoring letter case.
std::optional<std::string> folder_named(const fs::path& root, std::initializer_list<std::string_view> names) {
  const std::vector<std::string> entries = visible_names(root);
  for (const std::string_view name : names) {
    const auto found = std::ranges::find_if(entries, [&](const std::string& entry) {
      return lower(entry) == name && fs::is_directory(root / entry);
    });
    if (found != entries.end()) return *found;
  }
  return std::nullopt;
}

// "p1/scan" for "images/p1/scan.nii.gz".
std::string name_of(const std::string& path) {
  const std::size_t start = path.find('/') + 1;
  return path.substr(start, path.size() - start - sample_ending(path));
}

std::vector<std::string> mask_names_for(const std::string& image) {
  std::vector<std::string> names{image};
  for (const char* suffix : {"_mask", "_seg", "_segmentation", "_label", "_gt"})
    names.push_back(image + suffix);
  return names;
}

}  // namespace

std::optional<Catalog> read_paired_folders(const settings::Settings& settings, Problems& problems) {
  const fs::path& root = settings.data.path;
  const auto images = folder_named(root, {"images", "image", "imgs", "img", "imagestr"});
  const auto masks = folder_named(root, {"masks", "mask", "labels", "label", "labelstr"});
  if (!images || !masks) return std::nullopt;
  const std::string source = display_path(root);

  std::multimap<std::string, std::string> unused;
  for (const std::string& path : find_samples(root, *masks + '/').samples)
    unused.emplace(name_of(path), path);
  const FolderContents found = find_samples(root, *images + '/');
  std::vector<MaskedCase> cases;
  std::vector<std::string> unpaired;
  for (const std::string& image : found.samples) {
    const std::vector<std::string> names = mask_names_for(name_of(image));
    const auto name =
        std::ranges::find_if(names, [&](const std::string& one) { return unused.contains(one); });
    const std::size_t count = name == names.end() ? 0 : unused.count(*name);
    if (count == 1) {
      cases.push_back({names.front(), {image}, unused.extract(*name).mapped()});
      continue;
    }
    unpaired.push_back(fmt::format("{}: expected one mask named {} in {} for {}, found {}; {}", source,
                                   in_quotes(names.front()), *masks, in_quotes(image), count,
                                   count == 0 ? "add it, or remove the image" : "keep one"));
  }
  if (cases.empty()) {
    throw InputError(
        fmt::format("{}: no file in {} has a mask of the same name in {}; {}", source, *images, *masks,
                    lower(*images) == "imagestr" ? "add the dataset.json that describes them"
                                                 : "list the images and masks in a CSV file instead"));
  }
  ProblemList faults(problems, source, "images without exactly one mask");
  for (const std::string& message : unpaired) faults.add(message);
  std::vector<std::string> left;
  for (const auto& entry : unused) left.push_back(entry.second);
  if (unpaired.empty()) warn_of_left_out(source, left, "as masks without an image", problems);
  warn_of_left_out(source, found.others, "as in no known format", problems);
  return catalog_of("a folder of images", root, cases, settings, problems);
}

}  // namespace cleanfold::datasets
