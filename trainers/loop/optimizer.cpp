#include "trainers/loop/optimizer.hpp"

#include <ATen/ATen.h>

#include <cmath>

#include "trainers/kernels/kernels.hpp"
#include "trainers/operators/binding.hpp"

namespace cleanfold::trainers {

Optimizer::Optimizer(const FlatParameters& parameters, settings::Settings::Train settings)
    : parameters_(parameters), settings_(std::move(settings)) {
  const auto add_moment = [&](const char* name) { moments_[name] = at::zeros_like(parameters.values()); };
  if (settings_.optimizer != "sgd") {
    add_moment("exp_avg");
    add_moment("exp_avg_sq");
  } else if (settings_.momentum > 0) {
    add_moment("momentum_buffer");
  }
}

void Optimizer::for_each_rate(const auto& rate, const auto& backbone_rate, const auto& step_range) const {
  const std::int64_t boundary = settings_.backbone_lr ? parameters_.backbone_size() : 0;
  if (boundary > 0) step_range(0, boundary, backbone_rate);
  if (boundary < parameters_.values().numel()) step_range(boundary, parameters_.values().numel(), rate);
}

// The rate is a number or a tensor.
void Optimizer::step_on_libtorch(std::int64_t begin, std::int64_t end, const auto& rate,
                                 const DeviceStep& step) {
  const auto range_of = [&](const at::Tensor& flat) { return std::vector{flat.slice(0, begin, end)}; };
  const auto moment = [&](const char* name) {
    return moments_.contains(name) ? range_of(moments_.at(name)) : std::vector<at::Tensor>();
  };
  const auto values = range_of(parameters_.values());
  const auto gradients = range_of(parameters_.gradients());
  const settings::Settings::Train& s = settings_;
  const double decay = s.weight_decay.value_or(0);
  if (s.optimizer == "sgd") {
    // Without dampening, the first step needs no special case, as the momentum buffer starts at zero.
    at::_fused_sgd_(values, gradients, moment("momentum_buffer"), decay, s.momentum, rate, /*dampening=*/0,
                    s.nesterov, /*maximize=*/false, /*is_first_step=*/false, step.divisor, step.halted);
  } else if (s.optimizer == "adam") {
    at::_fused_adam_(values, gradients, moment("exp_avg"), moment("exp_avg_sq"), {}, {step.count}, rate,
                     s.betas[0], s.betas[1], decay, s.eps, /*amsgrad=*/false, /*maximize=*/false,
                     step.divisor, step.halted);
  } else {
    at::_fused_adamw_(values, gradients, moment("exp_avg"), moment("exp_avg_sq"), {}, {step.count}, rate,
                      s.betas[0], s.betas[1], decay, s.eps, /*amsgrad=*/false, /*maximize=*/false,
                      step.divisor, step.halted);
  }
}

void Optimizer::step(double rate_factor) {
  count_step();
  const bool own = parameters_.engine().kernels != nullptr && settings_.optimizer != "sgd";
  for_each_rate(settings_.lr * rate_factor, settings_.backbone_lr.value_or(0) * rate_factor,
                [&](std::int64_t begin, std::int64_t end, double rate) {
                  own ? adam_on_kernels(begin, end, rate)
                      : step_on_libtorch(begin, end, rate, {.count = scalar(static_cast<double>(steps_))});
                });
}

void Optimizer::step_on_device(const DeviceStep& step) {
  for_each_rate(step.rate, step.backbone_rate,
                [&](std::int64_t begin, std::int64_t end, const at::Tensor& rate) {
                  step_on_libtorch(begin, end, rate, step);
                });
}

void Optimizer::adam_on_kernels(std::int64_t begin, std::int64_t end, double rate) {
  const auto single = [](double value) { return static_cast<float>(value); };
  const auto correction = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(steps_)); };
  const settings::Settings::Train& s = settings_;
  const double decay = s.weight_decay.value_or(0);
  const bool decoupled = s.optimizer == "adamw";
  const kernels::AdamStep step{.kept_weight = single(decoupled ? 1 - rate * decay : 1),
                               .decay = single(decoupled ? 0 : decay),
                               .beta1_rest = single(1 - s.betas[0]),
                               .beta2 = single(s.betas[1]),
                               .beta2_rest = single(1 - s.betas[1]),
                               .rate = single(rate / correction(s.betas[0])),
                               .deviation_scale = single(1 / std::sqrt(correction(s.betas[1]))),
                               .eps = single(s.eps)};
  const kernels::Engine& engine = parameters_.engine();
  engine.share(end - begin, [&](std::int64_t from, std::int64_t to) {
    const auto range_of = [&](const at::Tensor& flat) { return floats_of(flat) + begin + from; };
    engine.kernels->adam(to - from, step, range_of(parameters_.gradients()), range_of(parameters_.values()),
                         range_of(moments_.at("exp_avg")), range_of(moments_.at("exp_avg_sq")));
  });
}

void Optimizer::reset() {
  steps_ = 0;
  for (const auto& [name, flat] : moments_) flat.zero_();
}

// Moments are saved per parameter, so that a checkpoint does not depend on the flat layout.
void Optimizer::save(checkpoints::Snapshot& snapshot) const {
  snapshot.values["optimizer_steps"] = steps_;
  for (const auto& [name, flat] : moments_) snapshot.put(name, parameters_.views_of(flat));
}

void Optimizer::load(const checkpoints::Snapshot& snapshot) {
  steps_ = snapshot.values.at("optimizer_steps");
  for (const auto& [name, flat] : moments_) {
    const checkpoints::TensorMap saved = snapshot.take(name);
    for (const auto& [parameter, view] : parameters_.views_of(flat)) view.copy_(saved.at(parameter));
  }
}

}  // namespace cleanfold::trainers
