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

using Cases = std::map<std::string, MaskedCase>;

std::vector<std::string> stems_in(const Description& description, const std::string& name,
                                  const std::string& ending) {
  const fs::path folder = description.file.parent_path() / name;
  if (!fs::is_directory(folder)) {
    throw InputError(
        fmt::format("{}: there is no folder {} beside it; set data.path to the data set in nnUNet_raw",
                    description.source(), name));
  }
  const std::vector<std::string> files = visible_names(folder);
  std::vector<std::string> stems;
  for (const std::string& file : files) {
    if (file.ends_with(ending)) stems.push_back(file.substr(0, file.size() - ending.size()));
  }
  if (!stems.empty()) return stems;
  throw InputError(fmt::format("{}: expected files that end in {}, the \"file_ending\" of {}, found {}",
                               display_path(folder), in_quotes(ending), description.source(),
                               files.empty() ? "an empty folder" : list_some(files, 3)));
}

Cases cases_in_folders(const Description& description, const std::string& ending, Problems& problems) {
  const std::string source = display_path(description.file.parent_path());
  Cases cases;
  ProblemList misnamed(problems, source, "images without a channel number");
  for (const std::string& stem : stems_in(description, "imagesTr", ending)) {
    if (!ends_in_a_channel(stem)) {
      misnamed.add(fmt::format("{0}: imagesTr/{1}{2} has no channel number; rename it, as to {1}_0000{2}",
                               source, stem, ending));
      continue;
    }
    const std::string id = stem.substr(0, stem.size() - channel_suffix);
    MaskedCase& one = cases.try_emplace(id, MaskedCase{id, {}, "labelsTr/" + id + ending}).first->second;
    one.channels.push_back("imagesTr/" + stem + ending);
  }
  std::vector<std::string> unused;
  for (const std::string& stem : stems_in(description, "labelsTr", ending)) {
    if (!cases.contains(stem)) unused.push_back("labelsTr/" + stem + ending);
  }
  if (misnamed.empty()) warn_of_left_out(source, unused, "as masks without an image", problems);
  return cases;
}

// The "dataset" key lists each case's files by path, and replaces the image and label folders.
Cases listed_cases(const Description& description) {
  constexpr std::string_view expected = R"({"CASE": {"images": [PATH, ...], "label": PATH}})";
  const Json& listed = description["dataset"];
  if (!listed.is_object()) throw description.unexpected("dataset", expected, listed);
  Cases cases;
  for (const auto& [id, entry] : listed.items()) {
    const Json images = entry.is_object() ? entry.value("images", Json()) : Json();
    if (!images.is_array() || images.empty() ||
        !std::all_of(images.begin(), images.end(), std::mem_fn(&Json::is_string)) ||
        !entry.value("label", Json()).is_string()) {
      throw description.unexpected("dataset", expected, Json::object({{id, entry}}));
    }
    cases[id] = {id, images.get<std::vector<std::string>>(), entry.at("label").get<std::string>()};
  }
  return cases;
}

std::vector<MaskedCase> complete_cases(const Description& description, const Cases& cases,
                                       const std::string& ending, Problems& problems) {
  const char* key = description.content.contains("modality") && description["channel_names"].is_null()
                        ? "modality"
                        : "channel_names";
  const Json& names = description[key];
  if (!names.is_object() || names.empty())
    throw description.unexpected(key, R"(names, such as {"0": "CT"})", names);
  const bool rgb =
      names.size() == 3 && !ending.starts_with(".n") && !ending.starts_with(".m") &&
      std::ranges::all_of(cases, [](const auto& entry) { return entry.second.channels.size() == 1; });
  const std::size_t files = rgb ? 1 : names.size();

  std::vector<MaskedCase> complete;
  ProblemList incomplete(problems, description.source(), "cases with other channels");
  for (const auto& [id, one] : cases) {
    if (one.channels.size() == files) {
      complete.push_back(one);
      continue;
    }
    incomplete.add(fmt::format(
        "{}: case {}: expected {}, as in \"{}\", found {}; give each case a file for each channel",
        description.source(), in_quotes(id), count_of(files, "file"), key, list_some(one.channels)));
  }
  return complete;
}

}  // namespace

Catalog read_nnunet(const Description& description, const settings::Settings& settings, Problems& problems) {
  const Json& written = description["file_ending"];
  const std::string ending(strip(written.is_string() ? written.get<std::string>() : ""));
  if (!ending.starts_with('.'))
    throw description.unexpected("file_ending", R"(an ending such as ".nii.gz")", written);
  const Cases found = description["dataset"].is_null() ? cases_in_folders(description, ending, problems)
                                                       : listed_cases(description);
  const std::vector<MaskedCase> cases = complete_cases(description, found, ending, problems);
  if (cases.empty()) throw InputError(description.source() + ": found no complete case to train on");
  if (const Json& count = description["numTraining"]; count.is_number() && count != found.size()) {
    problems.warn(fmt::format("{}: \"numTraining\" is {}, but there are {}; check that all files were copied",
                              description.source(), json_line(count), count_of(found.size(), "case")));
  }
  Catalog catalog =
      catalog_of("an nnU-Net folder", description.file.parent_path(), cases, settings, problems);
  read_mask_labels(description, settings, catalog.listing);
  return catalog;
}

}  // namespace cleanfold::datasets
