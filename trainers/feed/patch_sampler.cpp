#include "trainers/feed/patch_sampler.hpp"

#include <ATen/ATen.h>

namespace cleanfold::trainers {

RawMicrobatch PatchSampler::read_windows(std::span<const int> rows, std::span<const Window> windows) const {
  std::vector<at::Tensor> masks;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const at::Tensor mask = box_of(rows[i]).inside(
        view_of(sources_.masks->prepared(rows[i]).data(), grid_of(rows[i]), at::kByte));
    masks.push_back(windows[i].padded(windows[i].inside(mask), mask.sizes(), datasets::ignored_class));
  }
  return {{.rows = {rows.begin(), rows.end()}, .targets = at::stack(masks)}, inputs_.read(rows, windows)};
}

RawMicrobatch PatchSampler::read_for_training(std::span<const int> rows, const Seeds& seeds,
                                              std::int64_t step) const {
  const Seeds of_step = seeds_of_step(seeds, step);
  std::vector<Window> patches;
  for (const int row : rows) {
    patches.push_back(draw_patch(*sources_.masks, row, grid_of(row), box_of(row), patch(),
                                 settings_.train.foreground, Random(of_step.of("patch", row))));
  }
  RawMicrobatch raw = read_windows(rows, patches);
  raw.draws = draws_for(rows, of_step, patch());
  return raw;
}

Microbatch PatchSampler::prepare(RawMicrobatch raw) const {
  send_to_device(raw);
  Microbatch& microbatch = raw.microbatch;
  microbatch.inputs = inputs_.prepare(raw.inputs);
  const at::Tensor classes = microbatch.targets.to(at::kLong);
  microbatch.targets = classes.masked_fill(classes == datasets::ignored_class, ignored_target);
  augment(settings_.augment, raw.draws, microbatch.inputs, &microbatch.targets);
  return std::move(microbatch);
}

datasets::Placement PatchSampler::placement_of(int row) const {
  datasets::Placement placement = sources_.masks->placement(row);
  std::ranges::transform(placement.offset, box_of(row).corner, placement.offset.begin(), std::minus());
  return placement;
}

}  // namespace cleanfold::trainers
