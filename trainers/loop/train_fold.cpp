#include "trainers/loop/train_fold.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/loop/trainer.hpp"

namespace cleanfold {
namespace {

Json start_state(const Fold& fold, Trainer& trainer) {
  Json state = {{"weights_hash", EncodedTensors({fold.model->state()}).hash()},
                {"optimizer_steps", trainer.optimizer_steps()},
                {"loss_scale", trainer.state().loss_scale()}};
  state.update(backend_state(fold.device));
  return state;
}

void log_setup(const Fold& fold, const Json& start) {
  log::info("{} in process {} on {}: {} training, {} validation and {} held-out samples, {} on {}",
            fold.job.key.name(), ::getpid(), host_name(), fold.rows.train.size(), fold.rows.validation.size(),
            fold.rows.held_out.size(), fold.settings.train.precision, fold.device.str());
  for (const std::string& note : fold.model->notes) log::info("{}", note);
  log::info("start state: {}", json_line(start));
}

void publish_outputs(const Fold& fold, const Predictions& predictions) {
  const Json saved = {
      {"rows", fold.rows.held_out}, {"values", predictions.probabilities}, {"losses", predictions.losses}};
  AtomicFile file(fold.files.predictions, fold.job.staging);
  file.write(json_line(saved));
  file.publish();
  EncodedTensors({fold.model->state(),
                  {{"format", "pt"},
                   {"cleanfold.classes", json_line(fold.run.samples.classes)},
                   {scaling_key, json_line(fold.scaling)}}})
      .write(fold.files.model, fold.job.staging);
}

// `predictions` is empty if the fold failed.
Json findings_of(const Fold& fold, const TrainingState& state,
                 const std::optional<Predictions>& predictions) {
  const Samples& samples = fold.run.samples;
  Json findings = {{"status", predictions ? "done" : "failed"}, {"seconds", state.timing.total()}};
  Json flags = Json::array();
  if (predictions) {
    const auto metrics = classification_metrics(*predictions, samples.classes, samples.positive);
    findings["metrics"] = metric_values(metrics);
    findings["undefined"] = Json::object();
    for (const Metric& metric : metrics) {
      if (!metric.value) findings["undefined"][metric.name] = metric.reason;
    }
    std::vector<double> accuracies;
    for (const Json& epoch : state.history) accuracies.push_back(epoch.at("train_accuracy"));
    const auto flag = check_against_majority(accuracies, fold.labels_of(fold.rows.train), *predictions);
    if (flag) flags.push_back(*flag);
    if (!state.history.empty() && state.best_weights.empty()) {
      const auto spike = check_ending(state.health.divergence, state.history.back().at("train_loss"),
                                      fold.settings.health.divergence_factor);
      if (spike) flags.push_back(*spike);
    }
  }
  Json& health = findings["health"] = state.health.report(!predictions, flags);
  for (const std::string& note : fold.model->notes) health["notes"].push_back(note);
  health["peak_memory_bytes"] = peak_resident_bytes();
  health["peak_device_memory_bytes"] = fold.device.is_cuda() ? Json(gpu::memory(fold.device).peak) : Json();
  health["layers"] = state.health.layers.report();
  log::info("health: {}", describe_health(health));

  findings.update({{"epochs", state.position.epoch},
                   {"scored_epoch", state.best_weights.empty() ? state.position.epoch : state.best.epoch},
                   {"precision", name_of(state.precision)},
                   {"samples",
                    {{"train", fold.rows.train.size()},
                     {"validation", fold.rows.validation.size()},
                     {"held_out", fold.rows.held_out.size()}}},
                   {"normalization", fold.scaling},
                   {"class_weights", fold.objective.weights()},
                   {"time", state.timing},
                   {"versions", library_versions()},
                   {"end_state", backend_state(fold.device)}});
  return findings;
}

Json failure(const char* reason, const std::string& message, Json findings = Json::object()) {
  log::error("{}", message);
  return failure_report(reason, message, std::move(findings));
}

Json run_job(Link& link) {
  const double began = steady_seconds();
  Fold fold(link.receive_job(), link);
  Trainer trainer(fold);
  const Json start = start_state(fold, trainer);
  log_setup(fold, start);
  trainer.resume();
  trainer.state().timing.start += steady_seconds() - began;
  const Json origins = {{"start_state", start}, {"resumed_from_step", trainer.state().position.step}};

  const auto findings = [&](const std::optional<Predictions>& predictions) {
    Json found = findings_of(fold, trainer.state(), predictions);
    found.update(origins);
    return found;
  };
  try {
    const Predictions predictions = trainer.run();
    if (fold.team->leads()) publish_outputs(fold, predictions);
    return {{"outcome", "done"}, {"findings", findings(predictions)}};
  } catch (const NumericFailure& error) {
    return failure("numeric", error.what(), findings(std::nullopt));
  } catch (const Stopped&) {
    const std::string message = fmt::format("checkpoint at step {}", trainer.state().position.step);
    log::info("stopped, with a {}", message);
    return {{"outcome", "stopped"}, {"message", message}};
  }
}

}  // namespace

Json train_fold(Link& link) {
  try {
    return run_job(link);
  } catch (const InputError& error) {
    return failure("input", error.what());
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) return failure("memory", out_of_memory_message(short_message(error)));
    if (is_disk_full(error)) return failure("disk", disk_full_message(error.what()));
    if (const auto remedy = remedy_for_model(error))
      return failure("input", short_message(error) + ' ' + *remedy);
    log::error("{}", error.what());
    return {{"outcome", "crashed"}, {"message", short_message(error)}};
  }
}

}  // namespace cleanfold
