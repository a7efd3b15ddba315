#include "trainers/health/step_snapshot.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>

#include "base/machine.hpp"
#include "checkpoints/store.hpp"
#include "settings/architectures.hpp"
#include "settings/schema.hpp"
#include "trainers/device/anomaly.hpp"
#include "trainers/device/backend.hpp"

namespace cleanfold::trainers {
namespace {

fs::path copy_of_model(const settings::Settings& settings, const fs::path& folder) {
  return fs::absolute(folder) / ("model" + settings::architecture_of(settings).extension);
}

Replay run(const StepSnapshot& snapshot, const ReplayOptions& options, bool anomaly_mode) {
  const at::ScalarType type = storage_type(options.precision);
  const auto model = build_model(snapshot.spec, options.device);
  model->load_state(snapshot.state);
  model->move_to(options.device, type);
  model->set_training(snapshot.training);
  const auto objective = make_objective(snapshot.spec.settings, snapshot.objective, options.device);

  const AnomalyMode anomaly(anomaly_mode);
  const at::AutoGradMode grad_mode(snapshot.training);
  Replay result{.loss = 0};
  for (Microbatch microbatch : snapshot.microbatches) {
    checkpoints::TensorMap tensors = microbatch.tensors();
    for (auto& [name, tensor] : tensors) tensor = tensor.to(options.device);
    microbatch.set_tensors(std::move(tensors));
    microbatch.inputs = microbatch.inputs.to(type, false, /*copy=*/true);
    PassOptions pass{options.precision, options.scale, options.fault};
    if (options.traced) result.trace.attach(pass, microbatch);
    if (options.heartbeat) {
      pass.on_operation = [&options, trace = pass.on_operation](const Operation& operation) {
        if (trace) trace(operation);
        options.heartbeat();
      };
    }
    if (snapshot.training) {
      result.loss += training_pass(*model, *objective, microbatch, pass).loss.item<double>();
    } else {
      const Output output = forward_pass(*model, microbatch, pass);
      const at::Tensor scores = objective->score(*model, output, microbatch.targets);
      result.trace.conclude(output.logits);
      result.loss += scores.isfinite().all().item<bool>() ? scores.select(1, -1).mean().item<double>() : NAN;
    }
    result.drew_random_numbers |= cpu_generator_has_moved();
  }
  for (const auto& [name, tensor] : model->parameters()) {
    if (!tensor.grad().defined()) continue;
    result.gradient_norm =
        std::hypot(result.gradient_norm, (tensor.grad() / options.scale).norm().item<double>());
  }
  return result;
}

}  // namespace

void StepSnapshot::save(const fs::path& folder) const {
  checkpoints::Snapshot stored;
  stored.values = {{"settings", settings::settings_to_json(spec.settings)},
                   {"input_shape", spec.input_shape},
                   {"covariate_inputs", spec.covariate_inputs},
                   {"objective", objective},
                   {"ids", ids},
                   {"training", training},
                   {"precision", name_of(precision)},
                   {"scale", scale},
                   {"fault", fault ? Json(fmt::format("{}", *fault)) : Json()}};
  stored.put("model", state);
  for (std::size_t i = 0; i < microbatches.size(); ++i) {
    const Microbatch& microbatch = microbatches[i];
    stored.values["parts"].push_back({{"rows", microbatch.rows},
                                      {"weight", microbatch.weight},
                                      {"share", microbatch.share},
                                      {"seed", microbatch.seed}});
    stored.put(fmt::format("part{}", i), microbatch.tensors());
  }
  checkpoints::EncodedTensors(stored.to_file()).write(folder / "step.safetensors");
  if (!settings::architecture_of(spec.settings).built_in)
    fs::copy_file(spec.file, copy_of_model(spec.settings, folder));
}

StepSnapshot StepSnapshot::load(const fs::path& folder) {
  const checkpoints::Snapshot stored = checkpoints::Snapshot::read(folder / "step.safetensors");
  const Json& values = stored.values;
  StepSnapshot snapshot{
      .spec = {settings::settings_from_json(values.at("settings")), values.at("input_shape"),
               static_cast<int>(values.at("objective").at("class_weights").size())},
      .objective = values.at("objective"),
      .state = stored.take("model"),
      .ids = values.at("ids"),
      .training = values.at("training"),
      .precision = precision_named(values.at("precision")),
      .scale = values.at("scale")};
  snapshot.spec.covariate_inputs = values.value("covariate_inputs", 0);
  if (!values.at("fault").is_null()) snapshot.fault = std::stod(values.at("fault").get<std::string>());
  if (!settings::architecture_of(snapshot.spec.settings).built_in)
    snapshot.spec.file = copy_of_model(snapshot.spec.settings, folder);
  for (const Json& microbatch : values.at("parts")) {
    const checkpoints::TensorMap tensors = stored.take(fmt::format("part{}", snapshot.microbatches.size()));
    snapshot.microbatches.push_back({.rows = microbatch.at("rows"),
                                     .weight = microbatch.at("weight"),
                                     .share = microbatch.at("share"),
                                     .seed = microbatch.at("seed")});
    snapshot.microbatches.back().set_tensors(tensors);
  }
  return snapshot;
}

std::vector<std::string> StepSnapshot::ids_of(const std::vector<int>& rows) const {
  std::vector<std::string> names;
  for (const int row : rows) names.push_back(ids.at(row));
  return names;
}

Replay replay(const StepSnapshot& snapshot, const ReplayOptions& options) {
  try {
    return run(snapshot, options, options.traced && snapshot.spec.settings.health.anomaly != "off");
  } catch (const std::exception& error) {
    const auto complaint = AnomalyMode::complaint(error);
    if (!complaint) throw;
    // Anomaly mode stops at the first NaN, even one that is masked later, so the pass is finished without it.
    Replay result = run(snapshot, options, false);
    result.anomaly = *complaint;
    return result;
  }
}

std::optional<double> injected_fault(std::int64_t step) {
  static const auto order = environment_variable("CLEANFOLD_INJECT_DEVICE_FAULT");
  if (!order || step < std::stoll(*order)) return std::nullopt;
  const std::size_t colon = order->find(':');
  return colon == std::string::npos ? NAN : std::stod(order->substr(colon + 1));
}

}  // namespace cleanfold::trainers
