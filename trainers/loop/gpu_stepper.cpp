#include "trainers/loop/gpu_stepper.hpp"

#include <ATen/ATen.h>

#include "base/log.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {
namespace {

// The scalars that change from step to step. A CUDA graph would freeze them, so they are passed in a tensor.
namespace control {
enum : std::int64_t { rate, backbone_rate, optimizer_step, loss_limit, loss_scale, action };
}

std::optional<std::string> graph_obstacle(const StepContext& context) {
  if (context.process_group.is_distributed()) return "run.devices_per_fold shares them out";
  if (context.settings.data.bags) return "bags differ in size";
  if (context.settings.train.accumulate > 1) return "train.accumulate splits them";
  if (context.settings.health.anomaly == "always") return "health.anomaly reads every gradient";
  return context.model.graph_obstacle();
}

}  // namespace

GpuStepper::GpuStepper(StepContext context, c10::Device device, std::size_t full_batch)
    : Stepper(std::move(context)),
      device_(device),
      full_batch_(full_batch),
      halted_(at::zeros({}, at::device(device).dtype(at::kBool))) {
  if (!context_.settings.cuda.graphs) return;
  if (const auto obstacle = graph_obstacle(context_)) {
    log::info("{}", context_.model.notes.emplace_back(no_graph_note(*obstacle)));
    return;
  }
  StepGraph::Effects effects{buffers_.values(), [this] {
                               undo();
                               halted_.zero_();
                             }};
  effects.written.push_back(parameters_.gradients());
  graph_.emplace(device, std::move(effects), context_.settings, context_.model.notes);
}

StepResult GpuStepper::forward_backward(const std::vector<RawMicrobatch>& microbatches,
                                        const PassOptions& options, const StepExtras& extras) {
  queue(microbatches, options, extras, {});
  return collect();
}

void GpuStepper::apply(const StepResult& reading, double rate_factor) {
  const Timer timer(context_.timing.step);
  update_unless_halted(send(controls_for({rate_factor}, 1, 0), device_),
                       at::full({}, reading.gradient_norm, parameters_.values().options()));
  optimizer_.count_step();
}

// The values are in the order of the enum in namespace `control`.
at::Tensor GpuStepper::controls_for(const Update& update, double scale, int action) const {
  const settings::Settings::Train& train = context_.settings.train;
  const std::array values = {train.lr * update.rate_factor,
                             train.backbone_lr.value_or(0) * update.rate_factor,
                             static_cast<double>(optimizer_.steps() + std::ssize(queued_) + 1),
                             update.loss_limit,
                             scale,
                             static_cast<double>(action)};
  return at::tensor(values, at::kDouble).to(at::kFloat);
}

void GpuStepper::queue(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                       const StepExtras& extras, const Update& update) {
  const Timer timer(context_.timing.step);
  std::vector<at::Tensor> tensors = {controls_for(update, options.scale, extras.action)};
  for (RawMicrobatch microbatch : microbatches)
    microbatch.for_each_tensor([&](const at::Tensor& tensor) { tensors.push_back(tensor); });
  const Packet packet(tensors);

  StepResult reading;
  const auto run_on = [&](const at::Tensor& bytes) {
    return run(microbatches, packet.unpack(bytes), options, extras.sample, reading);
  };
  const bool is_plain = microbatches.size() == 1 &&
                        microbatches.front().microbatch.rows.size() == full_batch_ && !options.fault &&
                        extras.sample == nullptr && !extras.needs_logits;
  at::Tensor figures;
  if (graph_ && is_plain) {
    figures = graph_->run({packet, options.precision, microbatches.front().microbatch.seed, run_on,
                           /*can_be_undone=*/update.loss_limit == Update().loss_limit});
  }
  if (!figures.defined()) figures = run_on(send(packet.bytes(), device_));
  if (!extras.needs_logits) reading.logits.reset();
  queued_.push_back({Download(figures), std::move(reading), extras.sample});
}

// `tensors` holds the controls, then the microbatches' tensors. Returns the values of listed(), followed by
// the halted flag.
at::Tensor GpuStepper::run(std::vector<RawMicrobatch> microbatches, const std::vector<at::Tensor>& tensors,
                           PassOptions options, LayerSample* sample, StepResult& reading) {
  auto next = tensors.begin();
  const at::Tensor& controls = *next++;
  for (RawMicrobatch& microbatch : microbatches)
    microbatch.for_each_tensor([&](at::Tensor& tensor) { tensor = *next++; });
  options.device_scale = controls[control::loss_scale];

  buffers_.save_unless(halted_);
  const StepScalars figures = compute_gradients(microbatches, options, controls[control::action], reading);
  std::vector<at::Tensor> list = listed(figures, sample, options.scale);
  // Zero times a non-finite value is NaN, and NaN fails the comparison with any limit.
  const at::Tensor checked = figures.loss.add(figures.loss * 0).add(figures.gradient_norm * 0);
  halted_.logical_or_(checked.le(controls[control::loss_limit]).logical_not());
  update_unless_halted(controls, figures.gradient_norm);
  list.push_back(halted_.to(at::kFloat));
  return joined(list);
}

void GpuStepper::update_unless_halted(const at::Tensor& controls, const at::Tensor& gradient_norm) {
  const ProfilerRange range("optimizer");
  Optimizer::DeviceStep step{controls[control::rate], controls[control::backbone_rate],
                             controls[control::optimizer_step], halted_.to(at::kFloat)};
  if (const auto limit = context_.settings.train.clip_norm)
    step.divisor = ((gradient_norm + clip_epsilon) / *limit).clamp_min(1);
  optimizer_.step_on_device(step);
}

StepResult GpuStepper::collect() {
  const Timer timer(context_.timing.step);
  Queued step = std::move(queued_.front());
  queued_.pop_front();
  const std::span<const float> values = step.figures.values();
  enter(values.first(values.size() - 1), step.sample, step.reading);
  step.reading.applied = values.back() == 0;
  if (step.reading.applied) {
    optimizer_.count_step();
  } else {
    queued_.clear();
    halted_.zero_();
  }
  return std::move(step.reading);
}

}  // namespace cleanfold::trainers
