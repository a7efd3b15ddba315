#include "datasets/masks/mask_sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "datasets/geometry/regrid.hpp"
#include "datasets/masks/blur.hpp"
#include "datasets/masks/choose_encoding.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/masks/segments.hpp"

namespace cleanfold::datasets {
namespace {

template <class T>
std::string_view bytes_of(const T* first, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(first), count * sizeof(T)};
}

class MaskSource : public SampleSource {
 public:
  MaskSource(const MaskList& list, bool palette_as_colours, std::int64_t row_bytes)
      : list_(list), palette_as_colours_(palette_as_colours), layout_{ElementType::uint8, {row_bytes}} {}

  bool is_valid() const override { return list_.is_valid(); }
  const SampleLayout& layout() const override { return layout_; }

  std::string_view contents() const override { return "masks"; }
  std::string fingerprint() const override { return hash_of_all(&ListedFile::fingerprint); }
  std::string stamp() const override { return hash_of_all(&ListedFile::stamp); }

  void decode(SampleSink& sink) const override {
    decode_files(list_.files, list_.most_values(), sink, [&](std::size_t row) {
      return list_.masks[row].file.readable() ? std::optional(row_of(list_.masks[row])) : std::nullopt;
    });
  }

 protected:
  virtual std::string row_of(const Mask& mask) const = 0;

  // Everything that a mask's row depends on, except the content of its file.
  virtual std::string recipe_of(const Mask& mask) const = 0;

  std::string hash_of_all(std::string (ListedFile::*hash_of)() const) const {
    return hash_rows(
        fmt::format("masks {} {}", readers_version, palette_as_colours_), list_.masks.size(),
        [&](std::size_t row) { return (list_.masks[row].file.*hash_of)() + recipe_of(list_.masks[row]); });
  }

  const MaskList& list_;
  bool palette_as_colours_;

 private:
  SampleLayout layout_;
};

// A survey row is an array of these entries. Unused entries have a count of 0.
struct Found {
  MaskValue mask_value;
  std::uint32_t count, interior, flat, mixed, extreme;
};
using Surveyed = std::array<Found, 256>;

ValueHistogram histogram_of_picture(const Mask& mask) {
  const std::vector<MaskValue> image = mask.mask_values();
  const std::size_t width = mask.grid().size[2];
  ValueHistogram histogram;
  Tally* tally = nullptr;
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (tally == nullptr || image[i] != image[i - 1]) tally = &histogram[image[i]];
    *tally += tally_at(image, width, i);
  }
  return histogram;
}

class HistogramSource final : public MaskSource {
 public:
  HistogramSource(const MaskList& list, bool palette_as_colours)
      : MaskSource(list, palette_as_colours, sizeof(Surveyed)) {}

 private:
  std::string recipe_of(const Mask& mask) const override { return mask.absent ? "absent" : "survey"; }

  ValueHistogram histogram_of(const Mask& mask) const {
    if (mask.absent) return {};
    if (mask.is_picture(palette_as_colours_)) return histogram_of_picture(mask);
    ValueHistogram histogram;
    mask.read(palette_as_colours_, [&](MaskValue mask_value) -> std::uint8_t {
      if (histogram[mask_value].count = 1; histogram.size() <= Surveyed().size()) return 0;
      throw InputError(fmt::format(
          "expected a mask with a value for each class, found more than {} values; check that data.label "
          "names the masks, and that they were resized by nearest neighbour",
          Surveyed().size()));
    });
    return histogram;
  }

  std::string row_of(const Mask& mask) const override {
    const auto narrow = [](std::uint64_t pixels) { return static_cast<std::uint32_t>(pixels); };
    std::vector<Found> found;
    for (const auto& [mask_value, one] : histogram_of(mask))
      found.push_back({mask_value, narrow(one.count), narrow(one.interior), narrow(one.flat),
                       narrow(one.mixed), narrow(one.extreme)});
    std::ranges::stable_sort(found, std::greater(), &Found::count);
    Surveyed row{};
    std::copy_n(found.begin(), std::min(found.size(), row.size()), row.begin());
    return std::string(bytes_of(&row));
  }
};

// One more than can be classes, so that ClassTable::with_overlaps() notices.
using SurveyedOverlaps = std::array<tasks::ClassSet, 256>;

class OverlapSource final : public MaskSource {
 public:
  OverlapSource(const MaskList& list, const MaskValuesRule& rule)
      : MaskSource(list, rule.palette_as_colours, sizeof(SurveyedOverlaps)), table_(rule.table) {}

 private:
  std::string recipe_of(const Mask&) const override { return "overlaps " + table_.fingerprint(); }

  std::string row_of(const Mask& mask) const override {
    SurveyedOverlaps row{};
    if (mask.segments().empty()) return std::string(bytes_of(&row));
    for (std::size_t i = 0; const std::vector<int>& classes : overlaps_in(mask, table_)) {
      if (i < row.size()) row[i++] = tasks::Region{"", classes}.members();
    }
    return std::string(bytes_of(&row));
  }

  ClassTable table_;
};

std::vector<ClassLocations> spreads_of(std::span<const std::uint8_t> mask, std::size_t classes) {
  std::vector<ClassLocations> spreads(classes);
  for (const std::uint8_t number : mask) {
    if (number != ignored_class) ++spreads[number].count;
  }
  // Divide each class's positions into up to 64 equal runs, and keep the middle position of each run.
  std::vector<std::size_t> seen(classes);
  std::vector<std::size_t> kept(classes);
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i] == ignored_class) continue;
    ClassLocations& spread = spreads[mask[i]];
    const std::size_t runs = std::min<std::size_t>(spread.count, spread.positions.size());
    if (++seen[mask[i]] * 2 * runs > (2 * kept[mask[i]] + 1) * spread.count)
      spread.positions[kept[mask[i]]++] = static_cast<std::uint32_t>(i);
  }
  return spreads;
}

Affine prepared_to_original(const MaskGrids& grids) {
  Affine unshift;
  for (std::size_t axis = 0; axis < 3; ++axis)
    unshift.origin[axis] = -static_cast<double>(grids.offset[axis]);
  return unshift.then(stretching_back(grids.original, grids.stretched));
}

class Classes final : public MaskSource {
 public:
  Classes(const MaskList& list, const MaskValuesRule& rule)
      : MaskSource(list, rule.palette_as_colours, 0), table_(rule.table), snap_to_(rule.snap_to) {}

  std::vector<std::int64_t> shape_of(std::size_t row) const override {
    const MaskRecord record{.classes = table_.names().size(), .grids = list_.masks[row].grids};
    return {static_cast<std::int64_t>(record.row_bytes())};
  }

 private:
  std::string recipe_of(const Mask& mask) const override {
    const MaskRecord record = record_of(mask);
    return Hasher()
        .add(bytes_of(&record))
        .add(mask.absent ? "absent" : table_.fingerprint())
        .add(bytes_of(snap_to_.data(), snap_to_.size()))
        .hex();
  }

  MaskRecord record_of(const Mask& mask) const {
    return {.classes = table_.names().size(),
            .grids = mask.grids,
            .encoding = choose_encoding(mask, table_, palette_as_colours_)};
  }

  std::vector<std::uint8_t> classes_of(const Mask& mask) const {
    const auto classify = [&](MaskValue mask_value) { return table_.class_of(mask_value); };
    if (!mask.segments().empty()) return read_segments(mask, table_);
    if (snap_to_.empty()) return mask.read(palette_as_colours_, classify);
    std::vector<MaskValue> image = mask.mask_values();
    snap_to_values(image, mask.grid().size[2], snap_to_);
    std::vector<std::uint8_t> classes(image.size());
    std::ranges::transform(image, classes.begin(), classify);
    return classes;
  }

  std::string row_of(const Mask& mask) const override {
    const MaskRecord record = record_of(mask);
    const MaskGrids& grids = mask.grids;
    const auto original = mask.absent ? std::vector(voxels_in(grids.original), ignored_class)
                                      : regrid(classes_of(mask), record.encoding.size, grids.original,
                                               mask.alignment.to_other, 0);
    const auto prepared =
        regrid(original, grids.original, grids.prepared, prepared_to_original(grids), ignored_class);
    const std::vector<ClassLocations> spreads = spreads_of(prepared, record.classes);
    std::string row(bytes_of(&record));
    row.reserve(record.row_bytes());
    row += bytes_of(spreads.data(), spreads.size());
    row += bytes_of(original.data(), original.size());
    if (grids.changed()) row += bytes_of(prepared.data(), prepared.size());
    return row;
  }

  ClassTable table_;
  std::vector<MaskValue> snap_to_;
};

}  // namespace

std::unique_ptr<SampleSource> open_mask_survey(const MaskList& list, bool palette_as_colours) {
  return std::make_unique<HistogramSource>(list, palette_as_colours);
}

void add_surveyed(std::string_view row, ValueHistogram& histogram) {
  Surveyed all{};
  row.copy(reinterpret_cast<char*>(&all), sizeof all);
  for (const Found& one : all) {
    if (one.count > 0)
      histogram[one.mask_value] += {one.count, one.interior, one.flat, one.mixed, one.extreme};
  }
}

ValueHistogram surveyed_values(const fs::path& cache) {
  const SampleCache rows(cache);
  ValueHistogram histogram;
  for (std::size_t row = 0; row < rows.rows(); ++row) add_surveyed(rows.row(row), histogram);
  return histogram;
}

std::unique_ptr<SampleSource> open_overlap_survey(const MaskList& list, const MaskValuesRule& rule) {
  return std::make_unique<OverlapSource>(list, rule);
}

void add_surveyed(std::string_view row, std::set<std::vector<int>>& overlaps) {
  SurveyedOverlaps all{};
  row.copy(reinterpret_cast<char*>(&all), sizeof all);
  for (const tasks::ClassSet& overlap : all) {
    std::vector<int> classes;
    for (int number = 0; overlap.any() && number < ignored_class; ++number) {
      if (overlap[number]) classes.push_back(number);
    }
    if (!classes.empty()) overlaps.insert(classes);
  }
}

std::unique_ptr<SampleSource> open_mask_classes(const MaskList& list, const MaskValuesRule& rule) {
  return std::make_unique<Classes>(list, rule);
}

}  // namespace cleanfold::datasets
