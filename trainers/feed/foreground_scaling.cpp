#include "trainers/feed/foreground_scaling.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers {

std::vector<ForegroundValues> measure_foreground(const Reader& reader, const datasets::MaskCache& masks,
                                                 std::span<const int> rows,
                                                 const std::function<void()>& heartbeat) {
  constexpr std::int64_t most_of_a_case = 10'000;
  std::vector<std::vector<float>> channels(reader.shape()[0]);
  for (const int row : rows) {
    const std::vector<std::int64_t> counts = masks.class_counts(row);
    const std::int64_t step = divide_up(std::reduce(counts.begin() + 1, counts.end()), most_of_a_case);
    if (step == 0) continue;
    const std::span<const std::uint8_t> mask = masks.prepared(row);
    const std::span<const float> values = reader.read(row);
    for (std::size_t i = 0, seen = 0; i < mask.size(); ++i) {
      if (mask[i] == 0 || mask[i] == datasets::ignored_class || seen++ % step != 0) continue;
      for (std::size_t c = 0; c < channels.size(); ++c) channels[c].push_back(values[c * mask.size() + i]);
    }
    heartbeat();
  }
  std::vector<ForegroundValues> found;
  for (std::vector<float>& values : channels) {
    if (values.empty()) break;
    std::ranges::sort(values);
    const std::size_t tail = values.size() / 200;
    const auto [deviation, mean] = at::std_mean(at::tensor(values).to(at::kDouble), /*unbiased=*/false);
    found.push_back(
        {mean.item<double>(), deviation.item<double>(), values[tail], values[values.size() - 1 - tail]});
  }
  return found;
}

}  // namespace cleanfold::trainers
