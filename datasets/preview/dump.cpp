#include "datasets/preview/dump.hpp"

#include <fmt/format.h>

#include <optional>

#include "base/manifest.hpp"
#include "base/problems.hpp"
#include "datasets/formats/npy.hpp"
#include "datasets/preview/sheet.hpp"

namespace cleanfold::datasets {

void dump_samples(const fs::path& cache, const fs::path& masks, const fs::path& folder, bool scaled_by_sample,
                  const FileSet& inputs) {
  const SampleCache samples(cache);
  std::optional<MaskCache> classes;
  if (!masks.empty()) classes.emplace(masks);
  const auto sample_file = [&](std::size_t row) { return folder / fmt::format("{}.npy", row); };
  const auto mask_file = [&](std::size_t row) { return folder / fmt::format("{}.mask.npy", row); };
  const std::size_t rank = samples.layout().shape.size();
  const bool has_sheet = rank == 3 || rank == 4;

  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(fmt::format("--dump: {} is no folder; give a new name", display_path(folder)));
  Manifest manifest(folder / ".dump.manifest", Manifest::OnConflict::refuse);
  std::vector<fs::path> targets;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    targets.push_back(sample_file(row));
    if (classes) targets.push_back(mask_file(row));
  }
  if (has_sheet) targets.push_back(folder / "sheet.png");
  manifest.claim_all(targets, inputs);

  std::vector<float> values;
  for (std::size_t row = 0; row < samples.rows(); ++row) {
    const std::vector<std::int64_t> shape = samples.shape_of(row);
    values.resize(elements_in(shape));
    samples.read_row(row, values.data());
    manifest.write(sample_file(row), npy_bytes(shape, values), Durability::unsynced);
    if (!classes) continue;
    const std::span<const std::uint8_t> mask = classes->prepared(row);
    manifest.write(mask_file(row),
                   npy_header({'u', 1}, {shape.begin() + 1, shape.end()}).append(mask.begin(), mask.end()),
                   Durability::unsynced);
  }
  if (has_sheet)
    manifest.write(folder / "sheet.png", contact_sheet(samples, classes, scaled_by_sample),
                   Durability::unsynced);
  manifest.remove_stale();
}

}  // namespace cleanfold::datasets
