#include "datasets/dump.hpp"

#include <fmt/format.h>

#include <optional>

#include "datasets/formats/npy.hpp"
#include "datasets/sheet.hpp"

namespace cleanfold {

void dump_samples(const fs::path& cache, const fs::path& masks, const fs::path& folder,
                  bool scaled_by_sample) {
  const SampleCache samples(cache);
  std::optional<MaskCache> classes;
  if (!masks.empty()) classes.emplace(masks);
  fs::create_directories(folder);
  std::vector<float> values;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    const std::vector<std::int64_t> shape = samples.shape_of(row);
    values.resize(elements_in(shape));
    samples.read_row(row, values.data());
    write_npy(folder / fmt::format("{}.npy", row), shape, values);
    if (!classes) continue;
    const std::span<const std::uint8_t> mask = classes->prepared(row);
    write_atomically(folder / fmt::format("{}.mask.npy", row),
                     npy_header({'u', 1}, {shape.begin() + 1, shape.end()}).append(mask.begin(), mask.end()),
                     Durability::unsynced);
  }
  if (const std::size_t rank = samples.layout().shape.size(); rank == 3 || rank == 4)
    write_atomically(folder / "sheet.png", contact_sheet(samples, classes, scaled_by_sample),
                     Durability::unsynced);
}

}  // namespace cleanfold
