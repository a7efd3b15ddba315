#include "datasets/masks/regions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/masks/mask_sources.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

std::set<int> classes_in(const settings::MaskClass& region, const ClassTable& table) {
  const std::vector<std::string>& names = table.names();
  std::set<int> classes;
  const auto add = [&](const std::string& entry, const auto& is_it) {
    for (int number = 1; number < std::ssize(names); ++number) {
      if (!is_it(number)) continue;
      classes.insert(number);
      return;
    }
    throw InputError(fmt::format(
        "data.regions: {} lists {}, which is the name or value of no foreground class; those are {}",
        in_quotes(region.name), entry, list_some({names.begin() + 1, names.end()})));
  };
  for (const std::string& value : region.mask_values.values) {
    add(value, [&](int number) {
      return std::ranges::count(table.mask_values_of(number), MaskValue::parse(value)) > 0;
    });
  }
  for (const std::string& name : region.mask_values.segments)
    add(in_quotes(name),
        [&](int number) { return normalize_unicode(names[number]) == normalize_unicode(name); });
  return classes;
}

}  // namespace

std::optional<MaskValuesRule> with_overlaps(MaskValuesRule rule, const MaskList& list,
                                            const std::optional<fs::path>& cache_dir, Problems& problems) {
  const auto source = open_overlap_survey(list, rule);
  const std::size_t rows = list.masks.size();
  std::set<std::vector<int>> overlaps;
  const auto add = [&](std::string_view row) { add_surveyed(row, overlaps); };
  if (!cache_dir) {
    if (!decode_without_cache(*source, rows, list.files.source, add, problems)) return std::nullopt;
  } else if (const auto file = ensure_cache(*source, rows, list.files.source, *cache_dir, problems)) {
    const SampleCache surveyed(*file);
    for (std::size_t row = 0; row < rows; ++row) add(surveyed.row(row));
  } else {
    return std::nullopt;
  }
  rule.table = rule.table.with_overlaps(overlaps);
  return rule;
}

std::vector<tasks::Region> resolve_regions(const std::vector<settings::MaskClass>& wanted,
                                           const ClassTable& table) {
  std::vector<tasks::Region> regions;
  const auto add = [&](const std::string& name, const std::set<int>& own) {
    std::set<int> all = own;
    for (const auto& [parts, number] : table.overlaps()) {
      if (std::ranges::find_first_of(parts, own) != parts.end()) all.insert(number);
    }
    regions.push_back({name, {all.begin(), all.end()}});
  };
  for (const settings::MaskClass& region : wanted) add(region.name, classes_in(region, table));
  if (!wanted.empty() || table.overlaps().empty()) return regions;
  for (std::size_t number = 1; number < table.names().size() - table.overlaps().size(); ++number)
    add(table.names()[number], {static_cast<int>(number)});
  return regions;
}

std::string describe_regions(const tasks::Samples& samples) {
  std::vector<std::string> texts;
  for (const tasks::Region& region : samples.regions) {
    std::vector<std::string> names;
    for (const int number : region.classes) names.push_back(samples.classes[number]);
    texts.push_back(fmt::format("{} ({})", region.name, list_some(names)));
  }
  return fmt::format("These regions are scored, each with its classes: {}.", fmt::join(texts, "; "));
}

}  // namespace cleanfold::datasets
