#include "trainers/loop/stepper.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "trainers/device/anomaly.hpp"

namespace cleanfold {

namespace {

// CUDA copies a list in one kernel only if its tensors have one type.
void copy_by_type(const std::vector<at::Tensor>& targets, const std::vector<at::Tensor>& sources) {
  const at::NoGradGuard no_grad;
  for (std::size_t begin = 0, end = 0; begin < targets.size(); begin = end) {
    while (end < targets.size() && targets[end].dtype() == targets[begin].dtype()) ++end;
    at::_foreach_copy_(at::TensorList(targets).slice(begin, end - begin),
                       at::TensorList(sources).slice(begin, end - begin));
  }
}

}  // namespace

Stepper::Stepper(Model& model, const Objective& objective, Team& team, const Settings& settings,
                 Timing& timing)
    : model_(model),
      objective_(objective),
      team_(team),
      settings_(settings),
      timing_(timing),
      parameters_(model),
      optimizer_(parameters_, settings.train) {
  for (const auto& [name, tensor] : model.buffers()) buffers_.push_back(tensor);
  std::ranges::stable_sort(buffers_, {}, [](const at::Tensor& tensor) { return tensor.scalar_type(); });
  for (const at::Tensor& tensor : buffers_) buffers_before_.push_back(tensor.detach().clone());
}

// Returns the loss and the hits.
at::Tensor Stepper::run_parts(const std::vector<Part>& parts, const PassOptions& options, Reading& reading) {
  parameters_.gradients().zero_();
  at::Tensor totals;
  for (const Part& part : parts) {
    const PassResult pass = training_pass(model_, objective_, part, options);
    const at::Tensor figures =
        at::stack({pass.loss.to(at::kFloat), objective_.hits(pass.logits.detach(), part.targets)});
    totals = totals.defined() ? totals + figures : figures;
    reading.logits = pass.logits;
  }
  return totals.defined() ? totals : at::zeros({2}, parameters_.values().options());
}

Reading Stepper::measure(const std::vector<Part>& parts, const PassOptions& options) {
  const Timer timer(timing_.step);
  if (!buffers_.empty()) {
    const Timer watching(timing_.watch, &timing_.step);
    copy_by_type(buffers_before_, buffers_);
  }
  Reading reading;
  at::Tensor totals;
  try {
    std::optional<AnomalyMode> anomaly;
    if (settings_.health.anomaly == "always") anomaly.emplace(true);
    totals = run_parts(parts, options, reading);
  } catch (const std::exception& error) {
    const auto complaint = AnomalyMode::complaint(error);
    if (!complaint) throw;
    // It cannot know that the scaler was about to skip this step, so the step is judged as it is without it.
    reading.anomaly = *complaint;
    undo();
    const AnomalyMode off(false);
    totals = run_parts(parts, options, reading);
  }
  if (team_.size() > 1) {
    team_.sum(parameters_.gradients());
    team_.sum(totals);
    average_buffers(parts);
  }
  if (options.scale != 1) parameters_.gradients().mul_(1 / options.scale);

  const Timer watching(timing_.watch, &timing_.step);
  const at::Tensor host = at::cat({totals, parameters_.gradient_norm().view({1})}).cpu();
  const float* values = host.const_data_ptr<float>();
  reading.loss = values[0];
  reading.hits = values[1];
  reading.gradient_norm = values[2];
  return reading;
}

// Every member ends the step with the same running statistics, so the leader's checkpoint serves them all.
// Changes are averaged, not values, which leaves constants exactly as they were.
void Stepper::average_buffers(const std::vector<Part>& parts) {
  const at::NoGradGuard no_grad;
  double share = 0;
  for (const Part& part : parts) share += part.share;
  std::vector<at::Tensor> changes;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const at::Tensor change = at::where(buffers_[i] == buffers_before_[i], 0,
                                        buffers_[i].to(at::kFloat) - buffers_before_[i].to(at::kFloat));
    changes.push_back(change.flatten() * (buffers_[i].is_floating_point() ? share : team_.leads() ? 1 : 0));
  }
  if (changes.empty()) return;
  const at::Tensor summed = at::cat(changes);
  team_.sum(summed);
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < buffers_.size(); offset += buffers_[i++].numel()) {
    const at::Tensor change = summed.narrow(0, offset, buffers_[i].numel()).view(buffers_[i].sizes());
    buffers_[i].copy_(buffers_before_[i].to(at::kDouble) + change);
  }
}

void Stepper::apply(const Reading& reading, double rate_factor) {
  const Timer timer(timing_.step);
  if (const auto limit = settings_.train.clip_norm; limit && reading.gradient_norm + 1e-6 > *limit) {
    parameters_.gradients().mul_(*limit / (reading.gradient_norm + 1e-6));  // with PyTorch's epsilon
  }
  optimizer_.step(rate_factor);
}

void Stepper::undo() {
  copy_by_type(buffers_, buffers_before_);
}

}  // namespace cleanfold
