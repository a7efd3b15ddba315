#include "trainers/loop/saliency.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "base/log.hpp"
#include "folds/bags.hpp"
#include "records/saliency_map.hpp"
#include "tasks/notable_cases.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/operators/cross_entropy.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t most_cells = 32;  // along each side of a map

// The output that the case is about: its predicted class against the others, or its highest label or value.
at::Tensor explained_output(const tasks::Samples& samples, const tasks::SampleOutput& output,
                            const at::Tensor& logits) {
  const at::Tensor each = mean_over_positions(logits)[0];
  if (!samples.task->is_exclusive) return each[tasks::most_probable(output.values)];
  return each[output.predicted_class(samples)] - each.mean();
}

// [y, x] or [z, y, x]: the size of the gradient, summed over the channels.
at::Tensor gradient_size(Fold& fold, const tasks::SampleOutput& output, int sample) {
  Microbatch microbatch = fold.sampler->select(std::array{output.row}, std::nullopt).microbatch;
  if (fold.settings.data.bags) microbatch.named_inputs[bags_input] = at::ones({1, 1}, at::kBool);
  for (auto& [name, tensor] : microbatch.named_inputs) tensor = tensor.to(fold.device);
  const at::Tensor inputs = fold.sampler->inputs_of(std::array{sample}).detach().set_requires_grad(true);
  microbatch.inputs = inputs.clone();  // a user's model may modify it
  const at::Tensor logits = forward_pass(*fold.model, microbatch, {}).logits;
  explained_output(fold.run.samples, output, logits).backward({}, false, false, at::TensorList(inputs));
  TORCH_CHECK(inputs.grad().defined(), "the network's output has no gradient by its input");
  return inputs.grad()[0].abs().sum(0).cpu();
}

// A single gradient is noisy, so it is averaged over cells, and then over their neighbours.
records::SaliencyMap map_of(int row, int sample, const at::Tensor& gradient) {
  const at::Tensor slices = gradient.dim() == 2 ? gradient.unsqueeze(0) : gradient;
  const std::int64_t height = std::min(most_cells, slices.size(1));
  const std::int64_t width = std::min(most_cells, slices.size(2));
  const at::Tensor cells =
      at::avg_pool2d(at::adaptive_avg_pool2d(slices.contiguous(), {height, width}), 3, 1, 1,
                     /*ceil_mode=*/false, /*count_include_pad=*/false);
  const auto slice = cells.amax({1, 2}).argmax().item<std::int64_t>();
  const at::Tensor heat = (255 * cells[slice] / cells.max()).nan_to_num(0).round().to(at::kByte).contiguous();
  const auto* const first = heat.const_data_ptr<std::uint8_t>();
  return {row, sample, static_cast<int>(slice), static_cast<int>(width), {first, first + heat.numel()}};
}

}  // namespace

void publish_saliency(Fold& fold, const tasks::Outputs& held_out) {
  const tasks::Samples& samples = fold.run.samples;
  const std::size_t axes = fold.reader.shape().size() - 1;
  if (!fold.settings.audit.saliency || samples.task->has_masks || (axes != 2 && axes != 3)) return;
  tasks::NotableCases cases = tasks::notable_cases(samples, held_out);
  cases.worst.insert(cases.worst.end(), cases.surest.begin(), cases.surest.end());
  const folds::Bags bags(samples);
  std::vector<records::SaliencyMap> maps;
  fold.model->set_training(false);
  try {
    for (const tasks::Mistake& one : cases.worst) {
      const tasks::SampleOutput output(held_out,
                                       std::ranges::find(held_out.rows, one.row) - held_out.rows.begin());
      const int sample =
          held_out.attention.empty() ? one.row : std::ranges::max(bags.members_of(one.row), {}, [&](int row) {
            return held_out.attention.at(row);
          });
      maps.push_back(map_of(one.row, sample, gradient_size(fold, output, sample)));
      fold.link.heartbeat();
    }
  } catch (const std::exception& error) {  // the fold's scores do not depend on the maps
    log::info("{}", fold.model->notes.emplace_back("there are no saliency maps: " + short_message(error)));
    return;
  }
  AtomicFile file(fold.files.previews, fold.job.staging);
  file.write(json_line(maps));
  file.publish();
}

}  // namespace cleanfold::trainers
