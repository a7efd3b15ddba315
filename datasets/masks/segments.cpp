#include "datasets/masks/segments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "datasets/formats/dicom/segmentation.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

struct Named {
  std::string name, file;  // `file` is the first file that has the segment
  std::set<std::string> values;
};

// The segments of all masks, keyed by normalize_unicode(name).
using Names = std::map<std::string, Named>;

Names names_in(const MaskList& list) {
  Names found;
  for (std::size_t row = 0; row < list.masks.size(); ++row) {
    for (const Segment& segment : list.masks[row].segments()) {
      if (segment.value == 0) continue;
      const Named first{segment.name, list.files.paths[row]};
      found.try_emplace(normalize_unicode(segment.name), first)
          .first->second.values.insert(std::to_string(segment.value));
    }
  }
  return found;
}

// Whether names and values correspond one to one across all files.
bool values_agree(const Names& names) {
  std::set<std::string> seen;
  return std::ranges::all_of(names, [&](const auto& entry) {
    return entry.second.values.size() == 1 && seen.insert(*entry.second.values.begin()).second;
  });
}

bool lists(const settings::MaskValues& mask_values, const std::string& folded) {
  return std::ranges::count(mask_values.segments, folded, normalize_unicode) > 0;
}

bool has_value_of(const settings::MaskValues& mask_values, const Named& named) {
  return std::ranges::count(mask_values.values, *named.values.begin()) > 0;
}

std::vector<settings::MaskClass> class_for_each(const Names& names, const settings::MaskValues& ignored,
                                                bool by_value) {
  std::vector<Named> kept;
  for (const auto& [folded, named] : names) {
    if (folded != "background" && !lists(ignored, folded) && !(by_value && has_value_of(ignored, named)))
      kept.push_back(named);
  }
  std::ranges::stable_sort(kept, natural_less,
                           [&](const Named& named) { return by_value ? *named.values.begin() : named.name; });
  std::vector<settings::MaskClass> classes{{"background", {{"0"}, {"background"}}}};
  for (const Named& named : kept) {
    classes.push_back({named.name, {.segments = {named.name}}});
    if (by_value) classes.back().mask_values.values = {*named.values.begin()};
  }
  return classes;
}

// Gives each class without a value the lowest unused one, since predictions are written with these values.
void number_the_rest(std::vector<settings::MaskClass>& classes, const settings::MaskValues& ignored) {
  std::set<std::string> taken(ignored.values.begin(), ignored.values.end());
  for (const settings::MaskClass& entry : classes)
    taken.insert(entry.mask_values.values.begin(), entry.mask_values.values.end());
  int next = 0;
  for (settings::MaskClass& entry : classes) {
    while (entry.mask_values.values.empty()) {
      if (const std::string value = std::to_string(next++); !taken.contains(value))
        entry.mask_values.values = {value};
    }
  }
}

std::vector<std::vector<std::uint32_t>> voxels_of_layers(const Mask& mask) {
  const Volume volume = mask.file.decode(mask.grids.axes == 3);
  const VolumeInfo& info = volume.info;
  const std::size_t voxels = voxels_in(info.size);
  std::vector<std::vector<std::uint32_t>> found(info.segments.size());
  for (std::size_t i = 0; i < volume.values.size(); ++i) {
    if (volume.values[i] == 0) continue;
    const std::size_t layer = info.channels_last ? i % info.channels : i / voxels;
    const auto segment = std::ranges::find_if(info.segments, [&](const Segment& one) {
      return one.layer == layer && static_cast<float>(one.value) == volume.values[i];
    });
    if (segment == info.segments.end()) {
      throw InputError(fmt::format(
          "it holds the value {}, which none of the segments in its header has; save it again from "
          "3D Slicer, or as NIfTI",
          volume.values[i]));
    }
    found[segment - info.segments.begin()].push_back(info.channels_last ? i / info.channels : i % voxels);
  }
  return found;
}

// The classes that were painted over one another at some positions.
struct Coat {
  std::vector<int> classes;  // ascending; empty for the background and for an ignored position
  std::uint8_t top;

  Coat under(std::uint8_t number) const {
    if (top == ignored_class || number == ignored_class) return {{}, ignored_class};
    std::set<int> all(classes.begin(), classes.end());
    all.insert(number);
    return {{all.begin(), all.end()}, number};
  }
};

// A mask's segments, painted from the largest to the smallest.
struct Painting {
  Painting(const Mask& mask, const ClassTable& table)
      : coats{{{}, table.class_of(MaskValue())}}, coat_at(voxels_in(mask.grid().size)) {
    const auto voxels = mask.reference_grid ? voxels_of_dicom_segments(mask.file.volume.value().files.front(),
                                                                       *mask.reference_grid)
                                            : voxels_of_layers(mask);
    if (voxels.size() != mask.segments().size()) throw InputError("it changed while it was read; try again");
    std::vector<std::size_t> order(voxels.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(
        order, [&](std::size_t i) { return voxels[i].empty() || table.class_of(mask.segments()[i]) == 0; });
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return voxels[i].size(); });
    for (const std::size_t i : order) paint(voxels[i], table.class_of(mask.segments()[i]));
  }

  void paint(const std::vector<std::uint32_t>& voxels, std::uint8_t number) {
    std::map<std::uint16_t, std::uint16_t> next;
    for (const std::uint32_t voxel : voxels) {
      const auto [entry, is_new] = next.try_emplace(coat_at[voxel], coats.size());
      if (is_new) coats.push_back(coats[coat_at[voxel]].under(number));
      if (coats.size() > UINT16_MAX) throw InputError("its segments overlap in too many ways; remove some");
      coat_at[voxel] = entry->second;
    }
  }

  std::vector<Coat> coats;
  std::vector<std::uint16_t> coat_at;
};

}  // namespace

void place_segments(const MaskList& list, std::vector<settings::MaskClass>& classes,
                    settings::MaskValues& ignored) {
  const Names names = names_in(list);
  bool by_value = values_agree(names);
  const auto plain = std::ranges::find_if(
      list.masks, [](const Mask& mask) { return mask.is_given() && mask.segments().empty(); });
  if (classes.empty() && !names.empty()) {
    if (plain != list.masks.end()) {
      throw InputError(fmt::format(
          "{} names its segments, but {} has only numbers; give each class both in data.classes, as in {{ "
          "background = 0, {} = 1 }}",
          in_quotes(names.begin()->second.file), in_quotes(list.files.paths[plain - list.masks.begin()]),
          in_quotes(names.begin()->second.name)));
    }
    classes = class_for_each(names, ignored, by_value);
  }
  const auto named_like = [&](const std::string& folded) {
    return std::ranges::find(classes, folded,
                             [](const settings::MaskClass& entry) { return normalize_unicode(entry.name); });
  };
  // Assign a segment by its value only if each segment named like a class also has that class's value.
  const bool lists_names = std::ranges::any_of(
      classes, [](const settings::MaskClass& entry) { return !entry.mask_values.segments.empty(); });
  for (const auto& [folded, named] : names)
    by_value &= named_like(folded) == classes.end() || has_value_of(named_like(folded)->mask_values, named);
  for (const auto& [folded, named] : names) {
    const auto has_it = [&](const settings::MaskClass& entry) { return lists(entry.mask_values, folded); };
    if (lists(ignored, folded) || std::ranges::any_of(classes, has_it)) continue;
    auto home = named_like(folded);
    if (home == classes.end() && by_value && !lists_names)
      home = std::ranges::find_if(
          classes, [&](const settings::MaskClass& entry) { return has_value_of(entry.mask_values, named); });
    if (home == classes.end() && !(by_value && has_value_of(ignored, named))) {
      throw InputError(fmt::format(
          "no class has the segment {} of {}; add that name to a class in data.classes, such as the "
          "background, or to data.ignore_label",
          in_quotes(named.name), in_quotes(named.file)));
    }
    (home == classes.end() ? ignored : home->mask_values).segments.push_back(named.name);
  }
  for (const settings::MaskClass& entry : classes) {
    if (plain == list.masks.end() || !entry.mask_values.values.empty()) continue;
    throw InputError(
        fmt::format("the class {} has no value, and {} names no segments; give its number in data.classes",
                    in_quotes(entry.name), in_quotes(list.files.paths[plain - list.masks.begin()])));
  }
  number_the_rest(classes, ignored);
}

std::vector<std::uint8_t> read_segments(const Mask& mask, const ClassTable& table) {
  const Painting painting(mask, table);
  std::vector<std::uint8_t> class_of_coat;
  for (const Coat& coat : painting.coats) {
    const auto overlap = table.overlaps().find(coat.classes);
    class_of_coat.push_back(overlap == table.overlaps().end() ? coat.top : overlap->second);
  }
  std::vector<std::uint8_t> classes(painting.coat_at.size());
  std::ranges::transform(painting.coat_at, classes.begin(),
                         [&](std::uint16_t coat) { return class_of_coat[coat]; });
  return classes;
}

std::set<std::vector<int>> overlaps_in(const Mask& mask, const ClassTable& table) {
  const Painting painting(mask, table);
  std::vector<bool> is_left(painting.coats.size());
  for (const std::uint16_t coat : painting.coat_at) is_left[coat] = true;
  std::set<std::vector<int>> overlaps;
  for (std::size_t coat = 0; coat < is_left.size(); ++coat) {
    if (is_left[coat] && painting.coats[coat].classes.size() > 1)
      overlaps.insert(painting.coats[coat].classes);
  }
  return overlaps;
}

}  // namespace cleanfold::datasets
