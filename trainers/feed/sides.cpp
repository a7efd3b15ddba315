#include "trainers/feed/sides.hpp"

#include "trainers/feed/augment.hpp"

namespace cleanfold::trainers {
namespace {

constexpr double least_offset = 0.03;  // as a share of the axis
constexpr double least_agreement = 0.8;
constexpr std::size_t fewest_cases = 3;

// The centre of each foreground class that the case has, from -0.5 to 0.5 along the axis.
std::map<int, double> class_centres(const Sources& sources, int row, std::size_t from_end) {
  const std::vector<std::int64_t> shape = sources.cache.shape_of(row);
  const std::int64_t length = shape[shape.size() - 1 - from_end];
  const std::int64_t stride = c10::multiply_integers(std::span(shape).last(from_end));
  std::map<int, double> centres;
  for (int number = 1, classes = static_cast<int>(sources.masks->class_counts(row).size()); number < classes;
       ++number) {
    const std::vector<std::int64_t> positions = sources.masks->positions_of(row, number);
    for (const std::int64_t position : positions) {
      const std::int64_t index = position / stride % length;
      centres[number] += ((static_cast<double>(index) + 0.5) / static_cast<double>(length) - 0.5) /
                         static_cast<double>(positions.size());
    }
  }
  return centres;
}

bool has_sides(const Sources& sources, std::span<const int> rows, std::size_t from_end) {
  std::map<int, std::array<std::vector<double>, 2>> offsets;  // of each class, from the two centres
  for (const int row : rows) {
    const std::map<int, double> centres = class_centres(sources, row, from_end);
    double middle = 0;
    for (const auto& entry : centres) middle += entry.second / static_cast<double>(centres.size());
    for (const auto& [number, centre] : centres) {
      offsets[number][0].push_back(centre);
      if (centres.size() > 1) offsets[number][1].push_back(centre - middle);
    }
  }
  const auto agree = [&](const std::vector<double>& found) {
    const auto share = [&](double sign) {
      const auto count =
          std::ranges::count_if(found, [&](double offset) { return sign * offset > least_offset; });
      return static_cast<double>(count) / static_cast<double>(found.size());
    };
    return found.size() >= std::min(fewest_cases, rows.size()) &&
           std::max(share(1), share(-1)) >= least_agreement;
  };
  return std::ranges::any_of(offsets,
                             [&](const auto& entry) { return std::ranges::any_of(entry.second, agree); });
}

}  // namespace

std::vector<std::string> axes_without_sides(std::vector<std::string> axes, const Sources& sources,
                                            std::span<const int> rows) {
  std::erase_if(axes, [&](const std::string& axis) {
    return has_sides(sources, rows, std::ranges::find(axis_names, axis) - axis_names.begin());
  });
  return axes;
}

}  // namespace cleanfold::trainers
