#include "datasets/layouts/catalog.hpp"

#include <fmt/format.h>

#include "base/encoding.hpp"
#include "base/permissions.hpp"
#include "base/text.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/sources/sample_files.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::int64_t max_description_bytes = std::int64_t{64} << 20;

Description read_description(const fs::path& file) {
  const std::string source = display_path(file);
  const auto size = static_cast<std::int64_t>(fs::file_size(file));
  if (size > max_description_bytes) {
    throw InputError(fmt::format("{}: {} is over the limit of {} for JSON; list the cases in a CSV file",
                                 source, format_bytes(size), format_bytes(max_description_bytes)));
  }
  permissions::add_source(file);
  return {file, parse_json(to_utf8(read_file(file), source), source)};
}

std::vector<std::string> modalities_in(const Description& description) {
  const Json& names = description[description["channel_names"].is_null() ? "modality" : "channel_names"];
  std::vector<std::string> found;
  while (names.is_object() && names.value(std::to_string(found.size()), Json()).is_string())
    found.push_back(names.at(std::to_string(found.size())));
  return found;
}

std::optional<Catalog> read_described(const Description& description, const settings::Settings& settings,
                                      Problems& problems) {
  const Json& content = description.content;
  // A dataset.json converted from v1 may still have its "training" list, which nnU-Net v2 ignores.
  const bool listed = content.contains("training") && !content.contains("file_ending");
  if (!listed && !content.contains("file_ending") && !content.contains("channel_names")) return std::nullopt;
  Catalog catalog = (listed ? read_datalist : read_nnunet)(description, settings, problems);
  catalog.modalities = modalities_in(description);
  return catalog;
}

[[noreturn]] void refuse_other_json(const Description& description) {
  const Json& content = description.content;
  std::vector<std::string> keys;
  if (content.is_object()) {
    for (const auto& entry : content.items()) keys.push_back(in_quotes(entry.key()));
  }
  const bool splits = content.is_array() && !content.empty() && content.front().contains("val");
  throw InputError(fmt::format(
      R"({}: expected a datalist, {{"training": [{{"image": ..., "label": ...}}]}}, or nnU-Net's dataset.json, found {}; {})",
      description.source(), keys.empty() ? describe_value(content) : "the keys " + list_some(keys),
      splits ? "nnU-Net's splits belong in folds.file" : "put the cases under \"training\""));
}

}  // namespace

const Json& Description::operator[](const std::string& key) const {
  static const Json missing;
  return content.contains(key) ? content.at(key) : missing;
}

InputError Description::unexpected(const std::string& key, std::string_view expected,
                                   const Json& found) const {
  return InputError{
      fmt::format("{}: \"{}\": expected {}, found {}", source(), key, expected, describe_value(found))};
}

std::string describe_value(const Json& value) {
  if (value.is_null()) return "nothing";
  if (value.is_string()) return in_quotes(value.get_ref<const std::string&>());
  if (std::string text = json_line(value); text.size() <= 60) return text;
  return value.is_array() ? "a list of " + count_of(value.size(), "item")
                          : "an object with " + count_of(value.size(), "key");
}

std::optional<Catalog> read_catalog(const settings::Settings& settings, Problems& problems) {
  const fs::path& path = settings.data.path;
  if (fs::is_regular_file(path) && lower(path.extension().string()) == ".json") {
    const Description description = read_description(path);
    if (auto catalog = read_described(description, settings, problems)) return catalog;
    refuse_other_json(description);
  }
  if (!fs::is_directory(path)) return std::nullopt;
  if (fs::is_regular_file(path / "dataset.json")) {
    if (auto catalog = read_described(read_description(path / "dataset.json"), settings, problems))
      return catalog;
  }
  return read_paired_folders(settings, problems);
}

Listing open_catalog(Catalog catalog, const settings::Settings& settings, Problems& problems) {
  Listing listing = std::move(catalog.listing);
  if (catalog.has_masks && !settings.data.task->has_masks) {
    throw InputError(
        fmt::format(R"({} is {} with masks, but data.task is "{}"; set data.task = "segmentation")",
                    display_path(settings.data.path), catalog.kind, settings.data.task->name));
  }
  const std::size_t input = *listing.roles.input;
  listing.files_per_sample += catalog.more_channels.size();
  listing.source = open_sample_files(
      {.source = listing.table->source(),
       .folder = listing.folder,
       .paths = listing.table->column(input).cells,
       .where = [table = listing.table, input](std::size_t row) { return table->where(row, input); },
       .more_channels = std::move(catalog.more_channels)},
      settings, listing.notes, problems);
  return listing;
}

Catalog catalog_of(std::string kind, const fs::path& folder, const std::vector<MaskedCase>& cases,
                   const settings::Settings& settings, Problems& problems) {
  auto table = std::make_shared<Table>(display_path(folder),
                                       std::vector<std::string>{"image", "mask", "case"}, "list");
  refuse_columns(settings, table->source(), problems);
  Catalog catalog{.kind = std::move(kind),
                  .listing = {.table = table, .roles = {.input = 0, .label = 1, .id = 2}, .folder = folder}};
  catalog.more_channels.resize(cases.front().channels.size() - 1);
  for (const MaskedCase& one : cases) {
    table->add_row({one.channels.front(), one.mask, one.id});
    for (std::size_t i = 1; i < one.channels.size(); ++i)
      catalog.more_channels[i - 1].push_back(one.channels[i]);
  }
  return catalog;
}

}  // namespace cleanfold::datasets
