#include "tasks/masks/comparison.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "tasks/masks/components.hpp"
#include "tasks/masks/surfaces.hpp"

namespace cleanfold::tasks {
namespace {

using Counts = const RegionCounts&;
using Intersections = std::map<std::pair<int, int>, std::int64_t>;

std::optional<double> share_of(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

std::vector<std::uint8_t> with_ignored(std::span<const std::uint8_t> predicted,
                                       std::span<const std::uint8_t> truth) {
  if (std::memchr(truth.data(), ignored_class, truth.size()) == nullptr) return {};
  std::vector<std::uint8_t> masked(predicted.size());
  std::ranges::transform(predicted, truth, masked.begin(), [](std::uint8_t guess, std::uint8_t wanted) {
    return wanted == ignored_class ? wanted : guess;
  });
  return masked;
}

// Interpolated linearly, as in NumPy.
double percentile_95(std::vector<float>& values) {
  const double place = 0.95 * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  const float above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
  return std::lerp(double{*below}, double{above}, place - std::floor(place));
}

double matched_lesions(const Components& predicted, const Components& truth, const Intersections& shared,
                       double least_iou) {
  std::vector<std::pair<double, std::pair<int, int>>> pairs;
  for (const auto& [pair, both] : shared) {
    const double iou = static_cast<double>(both) /
                       static_cast<double>(predicted.sizes[pair.first] + truth.sizes[pair.second] - both);
    if (iou > least_iou) pairs.emplace_back(-iou, pair);
  }
  std::ranges::sort(pairs);
  std::vector<bool> is_taken(predicted.sizes.size()), is_found(truth.sizes.size());
  for (const auto& [order, pair] : pairs) {
    if (!is_taken[pair.first] && !is_found[pair.second]) is_taken[pair.first] = is_found[pair.second] = true;
  }
  return static_cast<double>(std::ranges::count(is_found, true));
}

}  // namespace

RegionCounts RegionCounts::from(std::span<const double> values) {
  std::array<double, size> all{};
  std::ranges::copy(values.first(size), all.begin());
  return std::bit_cast<RegionCounts>(all);
}

void RegionCounts::append_to(std::vector<double>& values) const {
  std::ranges::copy(std::bit_cast<std::array<double, size>>(*this), std::back_inserter(values));
}

std::span<const MaskMetric> mask_metrics() {
  static constexpr std::array<MaskMetric, 5> metrics = {{
      {"dice", "Dice", [](Counts c) { return share_of(2 * c.intersection, c.predicted + c.truth); }},
      {"iou", "IoU",
       [](Counts c) { return share_of(c.intersection, c.predicted + c.truth - c.intersection); }},
      {"hd95", "HD95", [](Counts c) { return share_of(c.hd95, c.hd95_cases); }},
      {"nsd", "NSD", [](Counts c) { return share_of(c.surface_within, c.surface); }},
      {"lesion_f1", "Lesion F1", [](Counts c) { return share_of(2 * c.lesions_matched, c.lesions); }},
  }};
  return metrics;
}

void ClassCounts::add(std::span<const std::uint8_t> predicted, std::span<const std::uint8_t> truth) {
  for (std::size_t begin = 0, end = 0; begin < truth.size(); begin = end) {
    const std::size_t guess = predicted[begin];
    const std::size_t wanted = truth[begin];
    while (end < truth.size() && predicted[end] == guess && truth[end] == wanted) ++end;
    if (wanted == ignored_class) continue;
    const auto length = static_cast<double>(end - begin);
    if (guess == wanted) counts_[3 * wanted] += length;
    counts_[3 * guess + 1] += length;
    counts_[3 * wanted + 2] += length;
  }
}

double ClassCounts::mean_dice() const {
  double sum = 0;
  double classes = 0;
  for (std::size_t i = 3; i < counts_.size(); i += 3) {
    if (counts_[i + 1] + counts_[i + 2] == 0) continue;
    sum += 2 * counts_[i] / (counts_[i + 1] + counts_[i + 2]);
    ++classes;
  }
  return classes > 0 ? sum / classes : 1;
}

MaskComparison::MaskComparison(std::span<const std::uint8_t> predicted, std::span<const std::uint8_t> truth,
                               const Grid& grid)
    : masked_(with_ignored(predicted, truth)),
      predicted_(masked_.empty() ? predicted : std::span(masked_), grid),
      truth_(truth, grid) {}

RegionCounts MaskComparison::measure(const Region& region, double tolerance, double lesion_iou) const {
  RegionCounts counts;
  std::array<std::vector<Position>, 2> surfaces;
  {
    const Components predicted(predicted_, region);
    const Components truth(truth_, region);
    const Intersections shared = intersections(predicted, truth);
    for (const auto& entry : shared) counts.intersection += static_cast<double>(entry.second);
    counts.predicted = static_cast<double>(predicted.total_size());
    counts.truth = static_cast<double>(truth.total_size());
    counts.lesions_matched = matched_lesions(predicted, truth, shared, lesion_iou);
    counts.lesions = static_cast<double>(predicted.sizes.size() + truth.sizes.size());
    surfaces = {surface_of(predicted_, region.members(), predicted.runs),
                surface_of(truth_, region.members(), truth.runs)};
  }
  counts.surface = static_cast<double>(surfaces[0].size() + surfaces[1].size());
  if (counts.surface == 0) return counts;
  counts.hd95_cases = 1;
  if (surfaces[0].empty() || surfaces[1].empty()) {
    counts.hd95 = truth_.grid().diagonal();
    return counts;
  }
  // A header in single precision can turn a spacing of 1 into 1.0000001, which would lose every neighbour.
  const auto is_within = [limit = tolerance * (1 + 1e-5)](float distance) { return distance <= limit; };
  for (const std::size_t side : {0, 1}) {
    std::vector<float> distances = distances_between(surfaces[side], surfaces[1 - side], truth_.grid());
    counts.surface_within += static_cast<double>(std::ranges::count_if(distances, is_within));
    counts.hd95 = std::max(counts.hd95, percentile_95(distances));
  }
  return counts;
}

double MaskComparison::gain_of_largest_component(const Region& region) const {
  const Components predicted(predicted_, region);
  if (predicted.sizes.size() < 2) return 0;
  const Components truth(truth_, region);
  const int largest = predicted.largest();
  std::int64_t of_all = 0;
  std::int64_t of_largest = 0;
  for (const auto& [pair, both] : intersections(predicted, truth)) {
    of_all += both;
    if (pair.first == largest) of_largest += both;
  }
  const auto dice = [&](std::int64_t both, std::int64_t size) {
    return 2 * static_cast<double>(both) / static_cast<double>(size + truth.total_size());
  };
  return dice(of_largest, predicted.sizes[largest]) - dice(of_all, predicted.total_size());
}

}  // namespace cleanfold::tasks
