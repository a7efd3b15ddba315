#include "trainers/loop/train_fold.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "base/memory_limit.hpp"
#include "base/text.hpp"
#include "records/identity.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/loop/fold_model.hpp"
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
  if (!fold.tuned.is_null()) log::info("tuning chose {}", json_line(fold.tuned.at("chosen")));
  log::info("start state: {}", json_line(start));
}

void publish_outputs(const Fold& fold, const Outputs& outputs) {
  AtomicFile file(fold.files.predictions, fold.job.staging);
  file.write(json_line(outputs_to_json(outputs)));
  file.publish();
  const FoldModel saved{fold.model->state(), fold.scaling, fold.reader.columns(), fold.objective->spec(),
                        fold.provenance()};
  saved.write(fold.files.model, fold.job.staging, fold.run.samples.classes);
}

std::optional<Json> check_learning(const Fold& fold, const TrainingState& state, const Outputs& outputs,
                                   const Json& metrics) {
  const Samples& samples = fold.run.samples;
  if (state.history.empty()) return std::nullopt;
  if (samples.task != Task::classification) {
    const double loss = state.history.back().at("train_loss");
    return check_against_constant(metrics, loss / number_or_nan(state.history.front().at("train_loss")));
  }
  std::vector<double> accuracies;
  for (const Json& epoch : state.history) accuracies.push_back(epoch.at("train_accuracy"));
  std::vector<int> labels;
  for (const int row : fold.rows.train) labels.push_back(samples.labels[row]);
  return check_against_majority(accuracies, labels, as_predictions(samples, outputs));
}

// `outputs` is empty if the fold failed.
Json findings_of(const Fold& fold, const TrainingState& state, const std::optional<Outputs>& outputs) {
  Json findings = {{"status", outputs ? "done" : "failed"}, {"seconds", state.timing.total()}};
  Json flags = Json::array();
  if (outputs) {
    const auto metrics = score(fold.run.samples, *outputs);
    findings["metrics"] = metric_values(metrics);
    findings["undefined"] = Json::object();
    for (const Metric& metric : metrics) {
      if (!metric.value) findings["undefined"][metric.name] = metric.reason;
    }
    if (const auto flag = check_learning(fold, state, *outputs, findings["metrics"])) flags.push_back(*flag);
    if (!state.history.empty() && state.best_weights.empty()) {
      const auto spike = check_ending(state.health.divergence, state.history.back().at("train_loss"),
                                      fold.settings.health.divergence_factor);
      if (spike) flags.push_back(*spike);
    }
  }
  if (!fold.tuned.is_null()) findings["tuned"] = fold.tuned;
  Json& health = findings["health"] = state.health.report(!outputs, flags);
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
                   {"class_weights", fold.objective->spec().class_weights},
                   {"time", state.timing},
                   {"versions", library_versions()},
                   {"scoring_rules", fold.keeps_outliers ? 1 : scoring_rules},
                   {"identity", identity_of(fold.run, fold.job.key)},
                   {"end_state", backend_state(fold.device)}});
  return findings;
}

Json failure(const char* reason, const std::string& message, Json findings = Json::object()) {
  log::error("{}", message);
  return failure_report(reason, message, std::move(findings));
}

Json run_job(Link& link) {
  const double began = steady_seconds();
  check_memory_limits();
  Fold fold(link.receive_job(), link);
  Trainer trainer(fold);
  const Json start = start_state(fold, trainer);
  log_setup(fold, start);
  trainer.resume();
  trainer.state().timing.start += steady_seconds() - began;
  const Json origins = {{"start_state", start}, {"resumed_from_step", trainer.state().position.step}};

  const auto findings = [&](const std::optional<Outputs>& outputs) {
    Json found = findings_of(fold, trainer.state(), outputs);
    found.update(origins);
    return found;
  };
  try {
    const Outputs outputs = trainer.run();
    check_memory_limits();
    if (fold.process_group->leads() && !fold.job.key.is_trial()) publish_outputs(fold, outputs);
    return {{"outcome", "done"}, {"findings", findings(outputs)}};
  } catch (const NumericFailure& error) {
    Json report = failure("numeric", error.what(), findings(std::nullopt));
    if (fold.job.key.is_trial()) report["outcome"] = "done";  // it has shown that its candidate is no good
    return report;
  } catch (const Stopped&) {
    if (link.paused()) {
      const std::string message =
          fmt::format("paused at step {}, so that all workers end together", trainer.state().position.step);
      log::info("{}", message);
      return {{"outcome", "moved"}, {"message", message}};
    }
    const std::string message = fmt::format("checkpoint at step {}", trainer.state().position.step);
    log::info("stopped, with a {}", message);
    return {{"outcome", "stopped"}, {"message", message}};
  } catch (const std::exception&) {
    check_memory_limits();  // oneDNN does not say why it "could not create a primitive"
    throw;
  }
}

}  // namespace

Json train_fold(Link& link) {
  try {
    return run_job(link);
  } catch (const InputError& error) {
    return failure("input", error.what());
  } catch (const MemoryLimitError& error) {
    return failure("memory", error.what());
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
