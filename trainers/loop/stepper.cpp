#include "trainers/loop/stepper.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "trainers/device/anomaly.hpp"
#include "trainers/device/range.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/operators/binding.hpp"

namespace cleanfold::trainers {
namespace {

void add_to(at::Tensor& total, const at::Tensor& scalar) {
  const at::Tensor plain = scalar.scalar_type() == at::kFloat ? scalar : scalar.to(at::kFloat);
  total = total.defined() ? total + plain : plain;
}

}  // namespace

Stepper::Stepper(StepContext context)
    : context_(std::move(context)),
      parameters_(context_.model),
      buffers_(context_.model, context_.settings),
      optimizer_(parameters_, context_.settings.train) {
  // Overlap needs the same backward passes on every member. Anomaly mode can make one member repeat its
  // passes, and a plug-in may run backward passes of its own.
  if (context_.process_group.is_distributed() && parameters_.values().is_cuda() &&
      context_.settings.health.anomaly != "always" && !context_.model.graph_obstacle())
    all_reduce_.emplace(context_.process_group, parameters_);
}

StepResult Stepper::forward_backward(const std::vector<RawMicrobatch>& microbatches,
                                     const PassOptions& options, const StepExtras& extras) {
  const Timer timer(context_.timing.step);
  {
    const Timer watching(context_.timing.watch, &context_.timing.step);
    buffers_.save();
  }
  StepResult reading;
  const StepScalars figures = compute_gradients(microbatches, options, scalar(extras.action), reading);
  enter(read_back(listed(figures, extras.sample, options.scale)), extras.sample, reading);
  return reading;
}

std::vector<at::Tensor> Stepper::listed(const StepScalars& figures, LayerSample* sample, double scale) const {
  std::vector<at::Tensor> list = {figures.loss, figures.hits, figures.action, figures.gradient_norm};
  if (sample == nullptr) return list;
  const Timer watching(context_.timing.watch, &context_.timing.step);
  sample->add_gradients(context_.model, scale);
  std::ranges::copy(sample->figures(), std::back_inserter(list));
  return list;
}

void Stepper::enter(std::span<const float> values, LayerSample* sample, StepResult& reading) {
  reading.loss = values[0];
  reading.hits = values[1];
  reading.action = static_cast<int>(values[2]);
  reading.gradient_norm = values[3];
  if (sample != nullptr) sample->enter(values.subspan(4));
}

Stepper::StepScalars Stepper::compute_gradients(const std::vector<RawMicrobatch>& raw_microbatches,
                                                const PassOptions& options, const at::Tensor& action,
                                                StepResult& reading) {
  std::vector<Microbatch> microbatches;
  double share = 0;
  {
    const Timer timer(context_.timing.data, &context_.timing.step);
    for (const RawMicrobatch& raw : raw_microbatches)
      share += microbatches.emplace_back(context_.prepare(raw)).share;
  }
  StepScalars figures;
  try {
    std::optional<AnomalyMode> anomaly;
    if (context_.settings.health.anomaly == "always") anomaly.emplace(true);
    figures = run_passes(microbatches, options, reading);
  } catch (const std::exception& error) {
    const auto complaint = AnomalyMode::complaint(error);
    if (!complaint) throw;
    // Anomaly mode also throws for an overflow that the scaler would skip, so repeat the step with it off.
    reading.anomaly = *complaint;
    undo();
    const AnomalyMode off(false);
    figures = run_passes(microbatches, options, reading);
  }
  figures.action = action;
  if (context_.process_group.is_distributed()) sum_over_members(figures, share);
  if (options.precision == Precision::fp16) {
    parameters_.gradients().mul_(options.device_scale.defined() ? options.device_scale.reciprocal()
                                                                : scalar(1 / options.scale));
  }
  const Timer watching(context_.timing.watch, &context_.timing.step);
  figures.gradient_norm = parameters_.gradient_norm();
  return figures;
}

Stepper::StepScalars Stepper::run_passes(std::span<const Microbatch> microbatches, const PassOptions& options,
                                         StepResult& reading) {
  parameters_.gradients().zero_();
  StepScalars figures;
  if (microbatches.empty()) figures.loss = figures.hits = at::zeros({}, parameters_.values().options());
  for (const Microbatch& microbatch : microbatches) {
    if (all_reduce_ && &microbatch == &microbatches.back()) all_reduce_->expect_last_pass();
    const PassResult pass = training_pass(context_.model, context_.objective, microbatch, options);
    reading.logits = pass.logits;
    add_to(figures.loss, pass.loss);
    add_to(figures.hits, context_.objective.hits(pass.logits.detach(), microbatch.targets));
  }
  return figures;
}

// One all-reduce sums the gradients, and a second sums everything else. Every member ends the step with the
// same running statistics, so the leader's checkpoint is valid for all.
void Stepper::sum_over_members(StepScalars& figures, double share) {
  const at::NoGradGuard no_grad;
  ProcessGroup& process_group = context_.process_group;
  all_reduce_ ? all_reduce_->finish() : process_group.all_reduce(parameters_.gradients());
  std::vector<at::Tensor> terms = {figures.loss, figures.hits,
                                   figures.action * (process_group.leads() ? 1 : 0)};
  std::ranges::copy(buffers_.weighted_changes(share, process_group.leads()), std::back_inserter(terms));
  const at::Tensor sums = joined(terms);
  process_group.all_reduce(sums);
  figures = {sums[0], sums[1], sums[2]};
  buffers_.apply_changes(sums.slice(0, 3));
}

void Stepper::apply(const StepResult& reading, double rate_factor) {
  const Timer timer(context_.timing.step);
  const ProfilerRange range("optimizer");
  if (const auto limit = context_.settings.train.clip_norm;
      limit && reading.gradient_norm + clip_epsilon > *limit)
    parameters_.gradients().mul_(*limit / (reading.gradient_norm + clip_epsilon));
  optimizer_.step(rate_factor);
}

}  // namespace cleanfold::trainers
