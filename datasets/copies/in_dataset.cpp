#include "datasets/copies/in_dataset.hpp"

#include <algorithm>
#include <set>

#include "base/disjoint_sets.hpp"
#include "datasets/copies/copies.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/layouts/layout.hpp"
#include "folds/units.hpp"

namespace cleanfold::datasets {
namespace {

// A cache of the samples with no preprocessing but a resize to thumbnails. nullopt if they cannot be read
// that way, as when they need preprocess.channels to get the same number of channels.
std::optional<fs::path> plain_cache(const Dataset& data, const SampleSource& source,
                                    settings::Settings settings) {
  const SampleCache cache(data.cache);
  const std::vector<copies::Shape> stored = copies::shapes_in(source, cache.rows());
  const copies::Shape shape = copies::thumbnail_shape(stored);
  settings::Settings::Preprocess& steps = settings.preprocess;
  if (steps.size.empty() && steps.spacing.empty() && steps.window.empty() && !steps.channels &&
      std::ranges::count(stored, shape) == std::ssize(stored))
    return std::nullopt;  // the existing cache is already that

  steps = {.size = {shape.begin() + (cache.layout().shape.size() == 4 ? 0 : 1), shape.end()},
           .fit = "resize"};
  Problems ignored;
  const Listing listing = list_samples(settings, ignored);
  if (!listing.source) return std::nullopt;
  return ensure_cache(*listing.source, cache.rows(), listing.table->source(), data.cache.parent_path(),
                      ignored);
}

// Drops each set of copies that spans 4 or more distinct groups. A group is distinct if most of its samples
// are in no other group: duplicated groups share most of their samples, and different patients do not.
std::vector<int> without_common_images(const std::vector<int>& first_copy, const std::vector<int>& group_of) {
  constexpr std::size_t many_groups = 4;
  const std::vector<std::vector<int>> sets = folds::sets_in(first_copy);
  const auto groups_in = [&](const std::vector<int>& rows) {
    std::set<int> groups;
    for (const int row : rows) groups.insert(group_of[row]);
    return groups;
  };
  std::vector<int> own_minus_shared(group_of.size());
  for (const int group : group_of) ++own_minus_shared[group];
  for (const std::vector<int>& rows : sets) {
    if (groups_in(rows).size() == 1) continue;
    for (const int row : rows) own_minus_shared[group_of[row]] -= 2;
  }
  DisjointSets kept(group_of.size());
  for (const std::vector<int>& rows : sets) {
    const std::set<int> groups = groups_in(rows);
    const auto is_distinct = [&](int group) { return own_minus_shared[group] > 0; };
    if (std::cmp_greater_equal(std::ranges::count_if(groups, is_distinct), many_groups)) continue;
    for (const int row : rows) kept.join(rows.front(), row);
  }
  return kept.firsts();
}

// A sample with no group gets a number of its own.
void append_groups(const tasks::Samples& samples, std::vector<int>& group_of) {
  const auto offset = static_cast<int>(group_of.size());
  const std::vector<int> numbers =
      samples.groups.empty() ? std::vector<int>() : folds::number_groups(samples).numbers;
  std::vector<int> first_row(samples.size(), -1);
  for (int row = 0; row < std::ssize(samples.ids); ++row) {
    const bool alone = numbers.empty() || samples.groups[row].empty();
    if (!alone && first_row[numbers[row]] < 0) first_row[numbers[row]] = row;
    group_of.push_back(offset + (alone ? row : first_row[numbers[row]]));
  }
}

}  // namespace

std::vector<int> copies_in(const Dataset& data, const SampleSource& source,
                           const settings::Settings& settings) {
  std::vector<int> first_copy = find_copies(SampleCache(data.cache));
  // Most data has no copies, and so needs no second decoding.
  if (first_copy.empty()) return first_copy;
  if (const auto plain = plain_cache(data, source, settings)) first_copy = find_copies(SampleCache(*plain));
  if (first_copy.empty() || data.samples.groups.size() != first_copy.size()) return first_copy;
  return without_common_images(first_copy, folds::number_groups(data.samples).numbers);
}

std::vector<int> copies_across(const tasks::Samples& training, std::vector<std::string> hashes,
                               const Dataset& data, const copies::ThumbnailStore& store) {
  const auto first_new = static_cast<int>(hashes.size());
  hashes.insert(hashes.end(), data.content_hashes.begin(), data.content_hashes.end());
  DisjointSets sets(hashes.size());
  sets.join_each(find_copies(hashes, store, first_new));
  sets.join_each(training.first_copy);
  const std::vector<int> first_copy = sets.firsts();
  if (first_copy.empty()) return {};
  std::vector<int> group_of;
  append_groups(training, group_of);
  append_groups(data.samples, group_of);
  return without_common_images(first_copy, group_of);
}

}  // namespace cleanfold::datasets
