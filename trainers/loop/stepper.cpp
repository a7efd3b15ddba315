#include "trainers/loop/stepper.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "trainers/device/anomaly.hpp"
#include "trainers/device/range.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/operators/binding.hpp"

namespace cleanfold {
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
  // Anomaly mode can make one member repeat its passes, and a plug-in may run backward passes of its own.
  if (context_.team.sums() && parameters_.values().is_cuda() &&
      context_.settings.health.anomaly != "always" && !context_.model.graph_obstacle())
    overlapped_sum_.emplace(context_.team, parameters_);
}

Reading Stepper::measure(const std::vector<RawPart>& parts, const PassOptions& options,
                         const Errands& errands) {
  const Timer timer(context_.timing.step);
  {
    const Timer watching(context_.timing.watch, &context_.timing.step);
    buffers_.save();
  }
  Reading reading;
  const Figures figures = compute_gradients(parts, options, scalar(errands.order), reading);
  enter(read_back(listed(figures, errands.sample, options.scale)), errands.sample, reading);
  return reading;
}

std::vector<at::Tensor> Stepper::listed(const Figures& figures, LayerSample* sample, double scale) const {
  std::vector<at::Tensor> list = {figures.loss, figures.hits, figures.order, figures.gradient_norm};
  if (sample == nullptr) return list;
  const Timer watching(context_.timing.watch, &context_.timing.step);
  sample->add_gradients(context_.model, scale);
  std::ranges::copy(sample->figures(), std::back_inserter(list));
  return list;
}

void Stepper::enter(std::span<const float> values, LayerSample* sample, Reading& reading) {
  reading.loss = values[0];
  reading.hits = values[1];
  reading.order = static_cast<int>(values[2]);
  reading.gradient_norm = values[3];
  if (sample != nullptr) sample->enter(values.subspan(4));
}

Stepper::Figures Stepper::compute_gradients(const std::vector<RawPart>& raw_parts, const PassOptions& options,
                                            const at::Tensor& order, Reading& reading) {
  std::vector<Part> parts;
  double share = 0;
  {
    const Timer timer(context_.timing.data, &context_.timing.step);
    for (const RawPart& raw : raw_parts) share += parts.emplace_back(context_.prepare(raw)).share;
  }
  Figures figures;
  try {
    std::optional<AnomalyMode> anomaly;
    if (context_.settings.health.anomaly == "always") anomaly.emplace(true);
    figures = run_passes(parts, options, reading);
  } catch (const std::exception& error) {
    const auto complaint = AnomalyMode::complaint(error);
    if (!complaint) throw;
    // It cannot know that the scaler was about to skip this step, so the step is judged as it is without it.
    reading.anomaly = *complaint;
    undo();
    const AnomalyMode off(false);
    figures = run_passes(parts, options, reading);
  }
  figures.order = order;
  if (context_.team.sums()) sum_over_team(figures, share);
  if (options.precision == Precision::fp16) {
    parameters_.gradients().mul_(options.device_scale.defined() ? options.device_scale.reciprocal()
                                                                : scalar(1 / options.scale));
  }
  const Timer watching(context_.timing.watch, &context_.timing.step);
  figures.gradient_norm = parameters_.gradient_norm();
  return figures;
}

Stepper::Figures Stepper::run_passes(std::span<const Part> parts, const PassOptions& options,
                                     Reading& reading) {
  parameters_.gradients().zero_();
  Figures figures;
  if (parts.empty()) figures.loss = figures.hits = at::zeros({}, parameters_.values().options());
  for (const Part& part : parts) {
    if (overlapped_sum_ && &part == &parts.back()) overlapped_sum_->expect_last_pass();
    const PassResult pass = training_pass(context_.model, context_.objective, part, options);
    reading.logits = pass.logits;
    add_to(figures.loss, pass.loss);
    add_to(figures.hits, context_.objective.hits(pass.logits.detach(), part.targets));
  }
  return figures;
}

// The gradients are summed first, and then all else at once. Every member ends the step with the same running
// statistics, so the leader's checkpoint serves them all.
void Stepper::sum_over_team(Figures& figures, double share) {
  const at::NoGradGuard no_grad;
  Team& team = context_.team;
  overlapped_sum_ ? overlapped_sum_->finish() : team.sum(parameters_.gradients());
  std::vector<at::Tensor> terms = {figures.loss, figures.hits, figures.order * (team.leads() ? 1 : 0)};
  std::ranges::copy(buffers_.weighted_changes(share, team.leads()), std::back_inserter(terms));
  const at::Tensor sums = joined(terms);
  team.sum(sums);
  figures = {sums[0], sums[1], sums[2]};
  buffers_.apply_changes(sums.slice(0, 3));
}

void Stepper::apply(const Reading& reading, double rate_factor) {
  const Timer timer(context_.timing.step);
  const ProfilerRange range("optimizer");
  if (const auto limit = context_.settings.train.clip_norm;
      limit && reading.gradient_norm + clip_epsilon > *limit)
    parameters_.gradients().mul_(*limit / (reading.gradient_norm + clip_epsilon));
  optimizer_.step(rate_factor);
}

}  // namespace cleanfold
