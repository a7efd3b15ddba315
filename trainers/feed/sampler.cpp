#include "trainers/feed/sampler.hpp"

#include <ATen/ATen.h>

#include "settings/architectures.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold::trainers {
namespace {

// The built-in convolutions prefer channels-last. With augmentation, that format would change the order in
// which a sample's values are summed.
bool wants_channels_last(const settings::Settings& settings) {
  return settings::architecture_of(settings).is_convolutional && !augments(settings.augment);
}

}  // namespace

Sampler::Sampler(const SamplerContext& context)
    : settings_(context.settings),
      samples_(context.samples),
      sources_(context.sources),
      device_(context.device),
      inputs_(context.reader, context.scaling, device_, wants_channels_last(settings_),
              sources_.masks && settings_.preprocess.crop),
      covariates_(context.covariates) {}

Batching Sampler::batching(std::size_t) const {
  return {settings_.train.batch_size, settings_.train.accumulate * settings_.run.devices_per_fold};
}

std::vector<std::int64_t> Sampler::grid_of(int row) const {
  return c10::IntArrayRef(sources_.cache.shape_of(row)).slice(1).vec();
}

at::Tensor Sampler::targets_of(std::span<const int> rows) const {
  if (!samples_.labels.empty()) return numbers_of(rows, [&](int row) { return samples_.labels[row]; });
  if (samples_.targets.empty()) return {};
  const std::int64_t count = std::ssize(samples_.classes);
  at::Tensor values = at::empty({std::ssize(rows), count}, at::kDouble);
  auto* out = values.mutable_data_ptr<double>();
  for (const int row : rows) out = std::copy_n(samples_.targets.begin() + row * count, count, out);
  return values;
}

Selection Sampler::select(std::span<const int> rows, const std::optional<Seeds>&) const {
  Selection selection{{.rows = {rows.begin(), rows.end()}, .targets = targets_of(rows)},
                      {rows.begin(), rows.end()}};
  if (covariates_.defined())
    selection.microbatch.named_inputs[covariates_input] =
        covariates_.index_select(0, numbers_of(rows, std::identity()));
  return selection;
}

RawMicrobatch Sampler::read(std::span<const int> rows) const {
  Selection selection = select(rows, std::nullopt);
  return {std::move(selection.microbatch), inputs_.read(selection.samples)};
}

at::Tensor Sampler::inputs_of(std::span<const int> samples) const {
  return Sampler::prepare({{}, inputs_.read(samples)}).inputs;
}

Seeds Sampler::seeds_of_step(const Seeds& seeds, std::int64_t step) {
  return {static_cast<std::int64_t>(seeds.of("samples", step))};
}

AugmentationDraws Sampler::draws_for(std::span<const int> rows, const Seeds& of_step,
                                     c10::IntArrayRef grid) const {
  std::vector<std::uint64_t> of_samples;
  for (const int row : rows) of_samples.push_back(of_step.of("augment", row));
  return draw_augmentation({settings_.augment, of_samples, grid, settings_.preprocess.spacing});
}

RawMicrobatch Sampler::read_for_training(std::span<const int> rows, const Seeds& seeds,
                                         std::int64_t step) const {
  const Seeds of_step = seeds_of_step(seeds, step);
  Selection selection = select(rows, of_step);
  RawMicrobatch raw{std::move(selection.microbatch), inputs_.read(selection.samples)};
  if (augments(settings_.augment)) raw.draws = draws_for(selection.samples, of_step, grid_of(rows.front()));
  return raw;
}

void Sampler::send_to_device(RawMicrobatch& raw) const {
  raw.for_each_tensor([&](at::Tensor& tensor) { tensor = send(tensor, device_); });
}

Microbatch Sampler::prepare(RawMicrobatch raw) const {
  send_to_device(raw);
  raw.microbatch.inputs = inputs_.prepare(raw.inputs);
  augment(settings_.augment, raw.draws, raw.microbatch.inputs, nullptr);
  return std::move(raw.microbatch);
}

}  // namespace cleanfold::trainers
