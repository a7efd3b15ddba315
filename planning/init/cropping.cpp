#include <fmt/format.h>

#include <algorithm>

#include "datasets/preprocess/orient.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::size_t files_decoded = 5;
constexpr double most_kept = 0.75;

// The share of z, y and x that the box around the values other than 0 spans.
std::array<double, 3> nonzero_shares(const datasets::Volume& volume) {
  const datasets::Extent& size = volume.info.size;
  datasets::Extent first = size;
  datasets::Extent end{};
  for (std::size_t i = 0; i < volume.values.size(); ++i) {
    if (volume.values[i] == 0) continue;
    const datasets::Extent place = {i / size[2] / size[1] % size[0], i / size[2] % size[1], i % size[2]};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      first[axis] = std::min(first[axis], place[axis]);
      end[axis] = std::max(end[axis], place[axis] + 1);
    }
  }
  std::array<double, 3> shares{1, 1, 1};
  for (std::size_t axis = 0; axis < 3 && end[0] > 0; ++axis)
    shares[axis] = static_cast<double>(end[axis] - first[axis]) / static_cast<double>(size[axis]);
  return shares;
}

}  // namespace

void guess_cropping(const std::vector<datasets::ListedFile>& files, Draft& draft) try {
  const std::size_t count = std::min(files.size(), files_decoded);
  std::array<double, 3> mean{};
  for (std::size_t i = 0; i < count; ++i) {
    const std::array<double, 3> shares =
        nonzero_shares(datasets::to_lps(files[i * files.size() / count].decode(false)));
    if (shares[0] * shares[1] * shares[2] > most_kept) return;
    for (std::size_t axis = 0; axis < 3; ++axis) mean[axis] += shares[axis] / static_cast<double>(count);
  }
  draft.kept_shares = mean;
  draft.set("preprocess.crop", true,
            fmt::format("{:.0f}% of a scan is a border of zeros", 100 * (1 - mean[0] * mean[1] * mean[2])));
} catch (const InputError&) {
  return;  // `check` names the file and the fault
}

}  // namespace cleanfold::planning
