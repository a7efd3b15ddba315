#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/layouts/catalog.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// Also accepts a number as a string, or a region with one value, as nnU-Net does.
std::optional<int> whole_number(const Json& value) {
  if (value.is_array()) return value.size() == 1 ? whole_number(value.front()) : std::nullopt;
  const std::string written = value.is_string() ? value.get<std::string>() : json_line(value);
  std::string_view text = strip(written);
  if (text.ends_with(".0")) text.remove_suffix(2);
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool is_region(const Json& value) {
  return value.is_array() && value.size() > 1;
}

// With one region among the labels, nnU-Net takes every label for a region. Its values are the classes.
void read_regions(const Description& description, const Json& labels, Listing& listing) {
  std::map<int, std::string> names = {{0, "background"}};
  for (const auto& [key, item] : labels.items()) {
    const std::string name(strip(key));
    if (name == "ignore" || whole_number(item) == 0) continue;
    settings::MaskClass& region = listing.regions.emplace_back(name);
    for (const Json& entry : item.is_array() ? item : Json::array({item})) {
      const std::optional<int> value = whole_number(entry);
      if (!value || name.empty()) {
        throw description.unexpected("labels", R"(regions such as {"whole": [1, 2], "core": 2})",
                                     Json::object({{key, item}}));
      }
      region.mask_values.values.push_back(std::to_string(*value));
      names.emplace(*value, std::to_string(*value));
      if (!is_region(item)) names[*value] = name;
    }
  }
  for (const auto& [value, name] : names) listing.classes.push_back({name, {{std::to_string(value)}}});
}

}  // namespace

void read_mask_labels(const Description& description, const settings::Settings& settings, Listing& listing) {
  const Json& labels = description["labels"];
  if (labels.is_null() || labels == Json::object()) return;
  constexpr std::string_view expected =
      R"({"background": 0, "liver": 1} or {"0": "background", "1": "liver"})";
  if (!labels.is_object()) throw description.unexpected("labels", expected, labels);

  const bool has_regions = std::any_of(labels.begin(), labels.end(), is_region);
  if (has_regions && settings.data.classes.empty()) read_regions(description, labels, listing);
  std::map<int, std::string> names;
  std::set<std::string> seen;
  for (const auto& [key, item] : labels.items()) {
    const bool by_value = item.is_string() && whole_number(key);
    const std::string name(strip(by_value ? item.get_ref<const std::string&>() : key));
    const std::optional<int> value = whole_number(by_value ? Json(key) : item);
    if (name == "ignore" && value) {
      listing.ignore_label.values = {std::to_string(*value)};
      continue;
    }
    if (!settings.data.classes.empty() || has_regions) continue;
    if (!value || name.empty()) throw description.unexpected("labels", expected, Json::object({{key, item}}));
    if (!seen.insert(name).second || !names.emplace(*value, name).second) {
      throw InputError(fmt::format(
          "{}: \"labels\": {} = {} repeats the name or the value of another; correct it, or set data.classes",
          description.source(), in_quotes(name), *value));
    }
  }
  if (names.empty()) return;
  if (!seen.contains("background") && listing.ignore_label.values != std::vector<std::string>{"0"})
    names.emplace(0, "background");
  for (const auto& [value, name] : names) listing.classes.push_back({name, {{std::to_string(value)}}});
  std::ranges::stable_partition(listing.classes,
                                [](const settings::MaskClass& entry) { return entry.name == "background"; });
}

}  // namespace cleanfold::datasets
