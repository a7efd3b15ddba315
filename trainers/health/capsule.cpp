#include "trainers/health/capsule.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>

#include "base/machine.hpp"
#include "checkpoints/store.hpp"
#include "configs/schema/schema.hpp"
#include "trainers/device/anomaly.hpp"
#include "trainers/device/backend.hpp"

namespace cleanfold {
namespace {

fs::path copy_of_model(const Settings& settings, const fs::path& folder) {
  return fs::absolute(folder) / (settings.model.file.extension() == ".so" ? "model.so" : "model.pt");
}

Replay run(const Capsule& capsule, const ReplayOptions& options, bool anomaly_mode) {
  const at::ScalarType type = storage_type(options.precision);
  const auto model = build_model(capsule.spec, options.device);
  model->load_state(capsule.state);
  model->move_to(options.device, type);
  model->set_training(capsule.training);
  const auto objective = make_objective(capsule.spec.settings, capsule.objective, options.device);

  const AnomalyMode anomaly(anomaly_mode);
  const at::AutoGradMode grad_mode(capsule.training);
  Replay result{.loss = 0};
  for (Part part : capsule.parts) {
    part.inputs = part.inputs.to(options.device, type, false, /*copy=*/true);
    for (at::Tensor* indices : {&part.targets, &part.edges, &part.picked}) {
      if (indices->defined()) *indices = indices->to(options.device);
    }
    PassOptions pass{options.precision, options.scale, options.fault};
    if (options.traced) result.trace.attach(pass, part);
    if (options.beat) {
      pass.on_operation = [&options, trace = pass.on_operation](const Operation& operation) {
        if (trace) trace(operation);
        options.beat();
      };
    }
    if (capsule.training) {
      result.loss += training_pass(*model, *objective, part, pass).loss.item<double>();
    } else {
      const Output output = forward_pass(*model, part, pass);
      const at::Tensor scores = objective->score(*model, output, part.targets);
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

void Capsule::save(const fs::path& folder) const {
  Snapshot snapshot;
  snapshot.values = {{"settings", settings_to_json(spec.settings)},
                     {"input_shape", spec.input_shape},
                     {"objective", objective},
                     {"ids", ids},
                     {"training", training},
                     {"precision", name_of(precision)},
                     {"scale", scale},
                     {"fault", fault ? Json(fmt::format("{}", *fault)) : Json()}};
  snapshot.put("model", state);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Part& part = parts[i];
    snapshot.values["parts"].push_back(
        {{"rows", part.rows}, {"weight", part.weight}, {"share", part.share}, {"seed", part.seed}});
    TensorMap tensors = {{"inputs", part.inputs}, {"targets", part.targets}};
    if (part.edges.defined()) tensors.insert({{"edges", part.edges}, {"picked", part.picked}});
    snapshot.put(fmt::format("part{}", i), tensors);
  }
  EncodedTensors(snapshot.to_file()).write(folder / "step.safetensors");
  if (!spec.settings.model.file.empty())
    fs::copy_file(spec.settings.model.file, copy_of_model(spec.settings, folder));
}

Capsule Capsule::load(const fs::path& folder) {
  const Snapshot snapshot = Snapshot::read(folder / "step.safetensors");
  const Json& values = snapshot.values;
  Capsule capsule{.spec = {settings_from_json(values.at("settings")), values.at("input_shape"),
                           static_cast<int>(values.at("objective").at("class_weights").size())},
                  .objective = values.at("objective"),
                  .state = snapshot.take("model"),
                  .ids = values.at("ids"),
                  .training = values.at("training"),
                  .precision = precision_named(values.at("precision")),
                  .scale = values.at("scale")};
  if (!values.at("fault").is_null()) capsule.fault = std::stod(values.at("fault").get<std::string>());
  if (!capsule.spec.settings.model.file.empty())
    capsule.spec.settings.model.file = copy_of_model(capsule.spec.settings, folder);
  for (const Json& part : values.at("parts")) {
    TensorMap tensors = snapshot.take(fmt::format("part{}", capsule.parts.size()));
    capsule.parts.push_back({part.at("rows"), tensors.at("inputs"), tensors.at("targets"), part.at("weight"),
                             part.at("share"), part.at("seed"), tensors["edges"], tensors["picked"]});
  }
  return capsule;
}

std::vector<std::string> Capsule::ids_of(const std::vector<int>& rows) const {
  std::vector<std::string> names;
  for (const int row : rows) names.push_back(ids.at(row));
  return names;
}

Replay replay(const Capsule& capsule, const ReplayOptions& options) {
  try {
    return run(capsule, options, options.traced && capsule.spec.settings.health.anomaly != "off");
  } catch (const std::exception& error) {
    const auto complaint = AnomalyMode::complaint(error);
    if (!complaint) throw;
    // Anomaly mode stops at the first NaN, even one that is masked later, so the pass is finished without it.
    Replay result = run(capsule, options, false);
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

}  // namespace cleanfold
