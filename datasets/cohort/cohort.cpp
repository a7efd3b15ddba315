#include "datasets/cohort/cohort.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/cohort/levels.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/tables/spelling.hpp"
#include "folds/bags.hpp"
#include "folds/units.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t subgroup_bands = 4;
constexpr std::size_t audit_bands = 8;
constexpr std::size_t most_subgroups = 100;
constexpr std::size_t most_audited_columns = 200;

using Properties = std::vector<std::pair<std::string, Value>>;

Value spacing_of(double millimetres) {
  const std::string rounded = fmt::format("{:.3g}", millimetres);
  return millimetres > 0 ? Value{rounded + " mm", std::stod(rounded)} : Value();
}

std::string format_of(const VolumeInfo& file, const std::string& path) {
  if (file.kind == VolumeKind::dicom) return "DICOM";
  const std::string ending = lower(path.substr(path.size() - sample_ending(path)));
  return ending == ".jpeg" ? ".jpg" : ending == ".tiff" ? ".tif" : ending;
}

Properties properties_of(const VolumeInfo& file, const std::string& path) {
  const auto [depth, height, width] = file.size;
  const double ratio = static_cast<double>(width) / static_cast<double>(height);
  const double bits = std::ceil(std::log2(file.range.high - file.range.low + 1));
  return {{"image size",
           {fmt::format("{}x{}", height, width), static_cast<double>(height * width) + ratio / (1 + ratio)}},
          {"aspect ratio", {fmt::format("{:.2f}", ratio), std::round(100 * ratio)}},
          {"slice count", {std::to_string(depth), static_cast<double>(depth)}},
          {"file format", {format_of(file, path)}},
          {"bit depth",
           {file.range.whole && std::isfinite(bits) ? fmt::format("{} bits", bits) : "floating point"}},
          {"channels", {std::to_string(file.channels)}},
          {"scanner", {file.scanner}},
          {"pixel spacing", spacing_of(file.spacing[2])},
          {"slice spacing", spacing_of(file.axes == 3 ? file.spacing[0] : 0)}};
}

std::vector<std::string> property_names() {
  std::vector<std::string> names;
  for (const auto& entry : properties_of({}, "")) names.push_back(entry.first);
  return names;
}

// For each property, its value in each sample.
std::vector<std::pair<std::string, std::vector<Value>>> file_properties(const Listing& listing,
                                                                        const Dataset& dataset) {
  std::vector<std::pair<std::string, std::vector<Value>>> all;
  for (std::size_t row = 0; row < dataset.paths.size(); ++row) {
    const std::optional<VolumeInfo> file = listing.source->grid_of(row);
    if (!file) return {};
    Properties own = properties_of(*file, dataset.paths[row]);
    all.resize(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      all[i].first = own[i].first;
      all[i].second.push_back(std::move(own[i].second));
    }
  }
  return all;
}

// A table is often sorted by its label, so that a running number predicts it. No network can see that, and a
// record number must not reach the report.
bool holds_ids(const std::string& name, const std::vector<Value>& values, const std::vector<int>& units) {
  constexpr double long_number = 1e5;
  std::map<double, int> unit_of;
  std::vector<double> numbers;
  std::size_t filled = 0, shared = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double number = values[row].number;
    if (std::isnan(number)) continue;
    if (number != std::floor(number)) return false;
    const auto [entry, is_new] = unit_of.try_emplace(number, units[row]);
    if (is_new) numbers.push_back(number);
    ++filled;
    shared += entry->second != units[row] ? 1 : 0;
  }
  if (filled == 0 || 10 * shared > filled) return false;
  const auto [lowest, highest] = std::ranges::minmax(numbers);
  return names_an_identifier(name) || lowest >= long_number || std::ranges::is_sorted(numbers) ||
         highest - lowest + 1 == static_cast<double>(numbers.size());
}

void warn_of_unknown_names(const std::vector<std::string>& ignored, const Table& table, Problems& problems) {
  std::vector<std::string> known = table.names();
  std::ranges::move(property_names(), std::back_inserter(known));
  known.emplace_back("bag size");
  for (const std::string& name : ignored) {
    if (std::ranges::count(known, normalize_name(name), normalize_name) > 0) continue;
    problems.warn(fmt::format("audit.ignore: there is no column or property of the files {}{}",
                              in_quotes(name), did_you_mean(name, known)));
  }
}

}  // namespace

tasks::Cohort cohort_of(const Listing& listing, const Dataset& dataset, const settings::Settings& settings,
                        Problems& problems) {
  const std::vector<int>& nodes = dataset.samples.nodes;
  const std::optional<Table> of_nodes =
      nodes.empty() ? std::nullopt : std::optional(listing.table->select(nodes));
  const Table& table = of_nodes ? *of_nodes : *listing.table;
  const auto properties = file_properties(listing, dataset);
  tasks::Cohort cohort;
  for (const std::string& name : settings.metrics.by) {
    const auto property = std::ranges::find(properties, name, [](const auto& entry) { return entry.first; });
    if (std::ranges::count(cohort.subgroups, name, &tasks::Attribute::name) > 0) continue;
    if (std::ranges::count(property_names(), name) > 0 && std::ranges::count(table.names(), name) == 0) {
      if (property == properties.end()) continue;  // another arm may have files
      cohort.subgroups.emplace_back(attribute_of(name, property->second, subgroup_bands)).is_of_files = true;
    } else if (const auto column = find_column(table, name, "metrics.by", problems)) {
      const std::size_t levels =
          cohort.subgroups.emplace_back(attribute_of(name, values_of(table, *column), subgroup_bands))
              .levels.size();
      if (levels <= most_subgroups) continue;
      problems.error(fmt::format("{}: metrics.by expects at most {} values, found {}; name a coarser column",
                                 table.where(*column), most_subgroups, levels));
    }
  }
  if (settings.data.task->has_masks) return cohort;

  warn_of_unknown_names(settings.audit.ignore, table, problems);
  const std::vector<int> units = folds::units_of(dataset.samples, folds::first_rows(table.rows()));
  const auto audit = [&](const std::string& name, const std::vector<Value>& values, bool is_of_files) {
    const auto is_named = [&](const std::string& other) {
      return normalize_name(other) == normalize_name(name);
    };
    if (std::ranges::any_of(settings.audit.ignore, is_named)) return;
    tasks::Attribute attribute = attribute_of(name, values, audit_bands);
    attribute.is_of_files = is_of_files;
    join_rare_levels(attribute, units);
    if (attribute.levels.size() > 1) cohort.audited.push_back(std::move(attribute));
  };
  const Roles& roles = listing.roles;
  std::set<std::string_view> given;
  for (const tasks::Feature& feature : dataset.columns()) given.insert(feature.name);
  for (std::size_t column = 0; column < table.names().size() && cohort.audited.size() < most_audited_columns;
       ++column) {
    const std::string& name = table.names()[column];
    if (name.empty() || roles.claims(column) || column == roles.id || given.contains(name)) continue;
    if (const std::vector<Value> values = values_of(table, column); !holds_ids(name, values, units))
      audit(name, values, /*is_of_files=*/false);
  }
  for (const auto& [name, values] : properties) audit(name, values, /*is_of_files=*/true);
  if (!settings.data.bags && !dataset.samples.group_rules.takes_max) return cohort;
  const folds::Bags bags(dataset.samples);
  std::vector<Value> sizes;
  for (int row = 0; row < std::ssize(units); ++row) {
    const std::size_t size = bags.members_of(row).size();
    sizes.push_back({std::to_string(size), static_cast<double>(size)});
  }
  audit("bag size", sizes, /*is_of_files=*/true);
  return cohort;
}

}  // namespace cleanfold::datasets
