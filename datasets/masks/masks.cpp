#include "datasets/masks/masks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/decoding/cache_plan.hpp"
#include "datasets/geometry/taps.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/masks/mask_sources.hpp"
#include "datasets/masks/regions.hpp"
#include "datasets/preprocess/orient.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

std::vector<std::int64_t> median_shape(const SampleSource& samples, std::size_t rows) {
  std::vector<std::int64_t> median = samples.layout().shape;
  std::vector<std::vector<std::int64_t>> lengths(median.size());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::vector<std::int64_t> shape = samples.shape_of(row);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) lengths[axis].push_back(shape[axis]);
  }
  for (std::size_t axis = 0; axis < median.size(); ++axis) {
    std::ranges::sort(lengths[axis]);
    median[axis] = lengths[axis][rows / 2];
  }
  return median;
}

void measure_grids(const SampleSource& samples, const MaskList& list, Dataset& dataset) {
  for (std::size_t row = 0; row < list.masks.size(); ++row) {
    const std::vector<std::int64_t> shape = samples.shape_of(row);
    if (row == 0 || elements_in(shape) > elements_in(dataset.largest_shape)) dataset.largest_shape = shape;
    dataset.most_positions = std::max(dataset.most_positions, voxels_in(list.masks[row].grids.original));
    const VolumeInfo grid = to_lps(samples.grid_of(row).value_or(VolumeInfo()));
    std::vector<double>& spacing =
        dataset.spacings.emplace_back(grid.spacing.end() - grid.axes, grid.spacing.end());
    if (std::ranges::count(spacing, 0) > 0) spacing.clear();
  }
}

void note_alignments(const MaskList& list, std::vector<std::string>& notes) {
  const auto note = [&](Alignment::Kind kind, std::string_view text) {
    const auto is_so = [&](const Mask& mask) { return !mask.absent && mask.alignment.kind == kind; };
    const auto first = std::ranges::find_if(list.masks, is_so);
    if (first == list.masks.end()) return;
    notes.push_back(fmt::format("For {}, such as {}, {}.",
                                count_of(std::ranges::count_if(list.masks, is_so), "mask"),
                                in_quotes(list.files.paths[first - list.masks.begin()]), text));
  };
  note(Alignment::Kind::as_stored,
       "mask or image gives no position, so the two are matched voxel by voxel; check --dump shows the "
       "result");
  note(Alignment::Kind::upright,
       "only one of mask and image has an EXIF orientation, and the two are matched as viewers show them; "
       "check --dump shows the result");
  note(Alignment::Kind::other_grid,
       "the grid is not the image's, so each voxel takes the nearest value, or the background's beyond the "
       "mask");
}

// Palettes may differ because a file optimiser gives each file its own, which changes the indices.
void warn_of_differing_palettes(const MaskList& list, Problems& problems) {
  const auto longest =
      std::ranges::max_element(list.masks, {}, [](const Mask& mask) { return mask.palette.size(); });
  for (std::size_t row = 0; row < list.masks.size(); ++row) {
    if (longest->palette.starts_with(list.masks[row].palette)) continue;
    problems.warn(fmt::format(
        "{}: the masks {} and {} have different palettes, and are read by index; if their colours are what "
        "counts, give those in data.classes, such as \"#ff0000\"",
        list.files.source, in_quotes(list.files.paths[longest - list.masks.begin()]),
        in_quotes(list.files.paths[row])));
    return;
  }
}

void warn_of_255(const ClassTable& table, const std::string& source, Problems& problems) {
  const std::vector<std::string>& names = table.names();
  if (names.size() < 3 || names.back() != "255" ||
      names[names.size() - 2] != std::to_string(names.size() - 2))
    return;
  problems.warn(fmt::format(
      "{}: the masks hold 0 to {} and 255, which is taken for a class; if it marks what is not labelled, set "
      "data.ignore_label = 255, and else name the classes in data.classes",
      source, names.size() - 2));
}

// Completes `given` from the values in the masks; nullopt if the masks cannot be read. With Depth::headers,
// masks are decoded only if the classes are not given.
std::optional<MaskValuesRule> survey(const MaskList& list, const MaskValuesRule& given,
                                     const fs::path& cache_dir, Depth depth, std::vector<std::string>& notes,
                                     Problems& problems) {
  const bool named = !given.table.names().empty();
  if (!given.needs_histogram(list) || (named && depth == Depth::headers)) return given;
  const auto source = open_mask_survey(list, given.palette_as_colours);
  const std::size_t rows = list.masks.size();
  const std::string& name = list.files.source;
  ValueHistogram found;
  if (depth == Depth::headers) {
    const auto add = [&](std::string_view row) { add_surveyed(row, found); };
    if (!decode_without_cache(*source, rows, name, add, problems) || !list.is_valid()) return std::nullopt;
  } else if (const auto file = ensure_cache(*source, rows, name, cache_dir, problems)) {
    found = surveyed_values(*file);
  } else {
    return named ? std::optional(given) : std::nullopt;
  }
  try {
    MaskValuesRule rule = given.with_histogram(found, list);
    if (!named) warn_of_255(rule.table, name, problems);
    std::vector<std::string> values;
    for (const MaskValue mask_value : rule.snap_to)
      values.push_back(mask_value.text(rule.table.has_colours()));
    if (!values.empty()) {
      notes.push_back(
          fmt::format("The masks are blurred, as by JPEG or anti-aliasing: their {} are brought to {}.",
                      count_of(found.size(), "value"), list_some(values)));
    }
    return rule;
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

void note_segments(const MaskList& list, bool overlapping, std::vector<std::string>& notes) {
  const auto named =
      std::ranges::count_if(list.masks, [](const Mask& mask) { return !mask.segments().empty(); });
  if (named == 0) return;
  notes.push_back(fmt::format(
      "In {}, the segments' names give the classes. {}", count_of(named, "mask"),
      overlapping ? "Each overlap is a further class."
                  : "Where two overlap, the smaller counts; data.overlapping = true keeps both."));
}

// `counts` are empty if the masks have not been read.
std::string describe(const ClassTable& table, bool named, const std::vector<std::int64_t>& counts) {
  const auto values_of = [&](std::size_t number) {
    std::vector<std::string> texts;
    for (const MaskValue mask_value : table.mask_values_of(number))
      texts.push_back(mask_value.text(table.has_colours()));
    const std::vector<std::string> segments = table.segments_of(number);
    for (const std::string& name : segments) {
      if (number == ignored_class || normalize_unicode(name) != normalize_unicode(table.names()[number]))
        texts.push_back(in_quotes(name));
    }
    return list_some(texts, 4);
  };
  const auto total = static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
  std::vector<std::string> classes;
  for (std::size_t number = 0; number < table.names().size(); ++number) {
    std::string& text = classes.emplace_back(table.names()[number]);
    if (named) text += " = " + values_of(number);
    if (total > 0) text += fmt::format(" ({:.3g}%)", 100 * static_cast<double>(counts[number]) / total);
  }
  const bool ignores = !values_of(ignored_class).empty();
  return fmt::format("{}, background first: {}.{}{}",
                     named ? "The classes' values in the masks" : "Each value in the masks is a class",
                     fmt::join(classes, "; "), ignores ? " Ignored: " + values_of(ignored_class) + "." : "",
                     named ? "" : " data.classes names or joins them.");
}

// Returns how many of a case's foreground positions were cropped away, and how many it has in total.
std::pair<std::int64_t, std::int64_t> foreground_cut_away(const MaskCache& masks, std::size_t row,
                                                          std::span<const std::int64_t> grid) {
  const Placement place = masks.placement(row);
  std::pair<std::int64_t, std::int64_t> found;
  const std::span<const std::uint8_t> mask = masks.original(row);
  for (std::int64_t i = 0; i < std::ssize(mask); ++i) {
    if (mask[i] == 0 || mask[i] == ignored_class) continue;
    bool outside = false;
    for (std::int64_t axis = std::ssize(grid) - 1, rest = i; axis >= 0; rest /= place.original[axis--]) {
      const std::int64_t at =
          (2 * (rest % place.original[axis]) + 1) * place.stretched[axis] / (2 * place.original[axis]);
      outside |= at + place.offset[axis] < 0 || at + place.offset[axis] >= grid[axis];
    }
    found.first += outside ? 1 : 0;
    ++found.second;
  }
  return found;
}

void warn_of_cut_foreground(const Dataset& dataset, const std::string& source, Problems& problems) {
  const MaskCache masks(dataset.masks);
  std::size_t cases = 0;
  double worst = 0;
  for (std::size_t row = 0; row < dataset.samples.size(); ++row) {
    const auto [lost, all] = foreground_cut_away(masks, row, std::span(dataset.median_shape).subspan(1));
    if (lost == 0) continue;
    ++cases;
    worst = std::max(worst, static_cast<double>(lost) / static_cast<double>(all));
  }
  if (cases == 0) return;
  problems.warn(
      fmt::format("{}: preprocess.size cuts away foreground in {}, up to {:.3g}% of it, which then counts "
                  "as missed; raise or remove it, as train.patch bounds the memory",
                  source, count_of(cases, "case"), 100 * worst));
}

std::vector<std::int64_t> count_classes(const fs::path& file, const std::string& source, Dataset& dataset,
                                        Problems& problems) {
  const SampleCache rows(file);
  const MaskCache masks(file);
  const std::vector<std::string>& names = dataset.samples.classes;
  std::vector<std::int64_t> counts(names.size());
  std::vector<int> cases(names.size());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    dataset.other_hashes.emplace_back(rows.content_hash(row));
    for (std::size_t number = 0; const std::int64_t count : masks.class_counts(row)) {
      cases[number] += count > 0 ? 1 : 0;
      counts[number++] += count;
    }
  }
  if (const auto largest = std::ranges::max_element(counts); *largest > 2 * counts.front()) {
    problems.warn(
        fmt::format("{}: the background, {}, is much smaller than {}, and Dice leaves it out; if it is "
                    "none, put the background first in data.classes",
                    source, in_quotes(names.front()), in_quotes(names[largest - counts.begin()])));
  }
  std::vector<std::string> absent, lone;
  for (std::size_t number = 0; number < counts.size(); ++number) {
    const auto holds_it = [&](const tasks::Region& region) {
      return region.name == names[number] &&
             std::ranges::any_of(region.classes, [&](int part) { return counts[part] > 0; });
    };
    if (counts[number] == 0 && std::ranges::none_of(dataset.samples.regions, holds_it))
      absent.push_back(in_quotes(names[number]));
    if (cases[number] == 1 && rows.rows() > 2 && dataset.samples.regions.empty())
      lone.push_back(in_quotes(names[number]));
  }
  if (!lone.empty()) {
    problems.warn(
        fmt::format("{}: only one case has the class {}, so the fold that scores it cannot learn it; add "
                    "cases, or join it with another class in data.classes",
                    source, list_some(lone)));
  }
  if (!absent.empty()) {
    problems.warn(
        fmt::format("{}: after preprocessing, no mask has the class {}; check data.classes, and that "
                    "preprocess.size does not cut it away",
                    source, list_some(absent)));
  }
  return counts;
}

void record_values(const ClassTable& table, bool as_colours, Dataset& dataset) {
  const auto values_of = [&](std::size_t number) {
    settings::MaskValues mask_values{.segments = table.segments_of(number)};
    for (const MaskValue mask_value : table.mask_values_of(number))
      mask_values.values.push_back(mask_value.text(as_colours));
    return mask_values;
  };
  for (const std::string& name : table.names())
    dataset.mask_classes.push_back({name, values_of(dataset.mask_classes.size())});
  for (const auto& [parts, number] : table.overlaps()) dataset.mask_classes[number].parts = parts;
  dataset.ignore_label = values_of(ignored_class);
}

}  // namespace

void read_masks(const Listing& listing, const settings::Settings& settings, const fs::path& cache_dir,
                Depth depth, Dataset& dataset, Problems& problems) try {
  if (!listing.source || !listing.roles.label) return;
  const MaskList list = list_masks(listing, settings.preprocess, problems);
  const MaskValuesRule given = rule_for(listing, settings.data, list);
  const std::size_t rows = list.masks.size();
  dataset.median_shape = median_shape(*listing.source, rows);
  measure_grids(*listing.source, list, dataset);
  note_alignments(list, dataset.notes);
  note_segments(list, settings.data.overlapping, dataset.notes);
  if (!given.palette_as_colours) warn_of_differing_palettes(list, problems);

  auto rule = survey(list, given, cache_dir, depth, dataset.notes, problems);
  if (rule && settings.data.overlapping)
    rule = with_overlaps(*rule, list, depth == Depth::decode ? std::optional(cache_dir) : std::nullopt,
                         problems);
  if (!rule) return;
  dataset.samples.classes = rule->table.names();
  dataset.samples.regions =
      resolve_regions(settings.data.regions.empty() ? listing.regions : settings.data.regions, rule->table);
  record_values(rule->table, rule->palette_as_colours, dataset);
  const auto source = open_mask_classes(list, *rule);
  std::vector<std::int64_t> counts;
  if (depth == Depth::decode) {
    const auto file = ensure_cache(*source, rows, list.files.source, cache_dir, problems);
    if (!file) return;
    dataset.masks = *file;
    counts = count_classes(*file, list.files.source, dataset, problems);
    if (!settings.preprocess.size.empty() && fit_of(settings.preprocess) != Fit::resize)
      warn_of_cut_foreground(dataset, list.files.source, problems);
  }
  dataset.notes.push_back(describe(rule->table, !given.table.names().empty(), counts));
  if (!dataset.samples.regions.empty()) dataset.notes.push_back(describe_regions(dataset.samples));
  note_cache_size(*source, rows, settings.preprocess, dataset.notes);
} catch (const InputError& error) {
  problems.error(error.what());  // do not throw: the samples' own errors are still to be collected
}

void read_optional_masks(const Listing& listing, const settings::Settings& settings,
                         const fs::path& cache_dir, Depth depth, Dataset& dataset, Problems& problems) {
  const MaskList list = list_masks(listing, settings.preprocess, problems, /*optional=*/true);
  measure_grids(*listing.source, list, dataset);
  note_alignments(list, dataset.notes);
  const auto rule =
      survey(list, rule_for(listing, settings.data, list), cache_dir, depth, dataset.notes, problems);
  if (depth == Depth::headers || !rule) return;
  const auto source = open_mask_classes(list, *rule);
  dataset.masks =
      ensure_cache(*source, list.masks.size(), list.files.source, cache_dir, problems).value_or("");
}

}  // namespace cleanfold::datasets
