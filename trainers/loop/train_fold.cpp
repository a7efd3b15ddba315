#include "trainers/loop/train_fold.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "base/memory_limit.hpp"
#include "base/text.hpp"
#include "records/identity.hpp"
#include "tasks/fit.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/loop/fold_model.hpp"
#include "trainers/loop/saliency.hpp"
#include "trainers/loop/trainer.hpp"

namespace cleanfold::trainers {
namespace {

Json start_state(const Fold& fold, Trainer& trainer) {
  Json state = {{"weights_hash", checkpoints::EncodedTensors({fold.model->state()}).hash()},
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
  if (fold.inference && fold.settings.augment.keep_sides)
    log::info("the flips that keep each class's side are {}", json_line(fold.inference->flips));
  if (fold.tuned) log::info("tuning chose {}", json_line(fold.tuned->chosen));
  if (fold.choices) log::info("the folds chose {}", json_line(*fold.choices));
  log::info("start state: {}", json_line(start));
}

void publish_outputs(Fold& fold, const tasks::Outputs& outputs) {
  if (!fold.job.key.is_final()) {
    AtomicFile file(fold.files.predictions, fold.job.staging);
    file.write(json_line(records::outputs_to_json(fold.run.samples, outputs)));
    file.publish();
  }
  records::MaskInference inference = fold.inference.value_or(records::MaskInference());
  if (!fold.settings.predict.mirror) inference.flips.clear();
  const FoldModel saved{fold.model->state(), fold.scaling, fold.reader.columns(), fold.objective->spec(),
                        fold.provenance(),   inference,    fold.covariates};
  saved.write(fold.files.model, fold.job.staging, fold.run.samples.classes);
  if (!fold.job.key.is_final()) publish_saliency(fold, outputs);
}

std::vector<tasks::Flag> flags_of(const Fold& fold, const TrainingState& state, const tasks::Outputs& outputs,
                                  const std::vector<tasks::Metric>& metrics) {
  std::vector<tasks::Flag> flags;
  if (state.history.empty()) return flags;
  const tasks::Samples& samples = fold.run.samples;
  tasks::LearningCurve curve{
      .train_rows = fold.rows.train,
      .constant_loss = samples.task->has_units && fold.recipe.standardizes_targets()
                           ? 1
                           : tasks::baseline_loss(samples, fold.rows.train, fold.rows.train),
      .steps = state.position.applied,
      .shifts_classes = samples.task->has_classes && fold.settings.train.shifts_classes(),
      .chose_earlier = !state.best_weights.empty() && state.best.epoch < state.position.epoch};
  for (const records::Epoch& epoch : state.history) {
    curve.losses.push_back(epoch.train_loss);
    curve.accuracies.push_back(epoch.train_accuracy);
  }
  if (const auto flag = samples.task->check_learning(samples, curve, outputs, metrics)) {
    flags.push_back(*flag);
  } else if (!fold.job.key.is_final()) {
    flags = tasks::check_fit(samples, curve, outputs, metrics);
  }
  const auto spike =
      check_ending(state.health.divergence, curve.losses.back(), fold.settings.health.divergence_factor);
  if (spike && state.best_weights.empty()) flags.push_back(*spike);
  return flags;
}

records::TrainingReport report_training(const Fold& fold, const TrainingState& state) {
  return {.epochs = state.position.epoch,
          .scored_epoch = state.best_weights.empty() ? state.position.epoch : state.best.epoch,
          .precision = std::string(name_of(state.precision)),
          .samples = {fold.rows.train.size(), fold.rows.validation.size(), fold.rows.held_out.size()},
          .normalization = fold.scaling,
          .class_weights = fold.objective->spec().class_weights,
          .time = state.timing,
          .versions = library_versions(),
          .scoring_rules = fold.keeps_outliers ? 1 : records::scoring_rules,
          .identity = records::identity_of(fold.run, fold.job.key, fold.choices),
          .end_state = backend_state(fold.device)};
}

void add_scores(const Fold& fold, const tasks::Outputs& outputs, records::FoldResult& result) {
  const tasks::Samples& samples = fold.run.samples;
  result.metrics = folds::score(samples, outputs);
  if (!samples.task->has_masks && !fold.job.key.is_final())
    result.baseline_loss = tasks::baseline_loss(samples, fold.rows.train, outputs.rows);
  if (!tasks::has_threshold(samples)) return;
  result.thresholds.assign(samples.task->has_several_labels ? samples.classes.size() : 1,
                           tasks::default_threshold);
  if (!outputs.thresholds.empty())
    std::copy_n(outputs.thresholds.begin(), result.thresholds.size(), result.thresholds.begin());
}

// `outputs` is empty if the fold failed.
records::FoldResult result_of(const Fold& fold, const TrainingState& state,
                              const std::optional<tasks::Outputs>& outputs) {
  records::FoldResult result{.status = outputs ? records::FoldStatus::done : records::FoldStatus::failed,
                             .seconds = state.timing.total(),
                             .tuned = fold.tuned,
                             .choices = fold.choices,
                             .inference = fold.inference};
  if (outputs) add_scores(fold, *outputs, result);
  records::HealthReport& health = result.health;
  health = state.health.report(
      !outputs, outputs ? flags_of(fold, state, *outputs, result.metrics) : std::vector<tasks::Flag>());
  if (fold.job.key.is_final()) result.metrics.clear();  // they are of training rows, and so are no score
  std::ranges::copy(fold.model->notes, std::back_inserter(health.notes));
  health.peak_memory_bytes = peak_resident_bytes();
  if (fold.device.is_cuda()) health.peak_device_memory_bytes = gpu::memory(fold.device).peak;
  log::info("health: {}", describe_health(health));
  return result;
}

records::AttemptReport failure(records::Failure reason, const std::string& message,
                               records::FoldResult found = {}) {
  log::error("{}", message);
  return records::AttemptReport::of_failure(reason, message, std::move(found));
}

records::AttemptReport run_job(Link& link) {
  const double began = steady_seconds();
  check_memory_limits();
  Fold fold(link.receive_job(), link);
  Trainer trainer(fold);
  const Json start = start_state(fold, trainer);
  log_setup(fold, start);
  trainer.resume();
  trainer.state().timing.start += steady_seconds() - began;
  const std::int64_t first_step = trainer.state().position.step;

  const auto findings = [&](const std::optional<tasks::Outputs>& outputs) {
    records::FoldResult result = result_of(fold, trainer.state(), outputs);
    records::TrainingReport& training = result.training.emplace(report_training(fold, trainer.state()));
    training.start_state = start;
    training.resumed_from_step = first_step;
    return result;
  };
  try {
    const tasks::Outputs outputs = trainer.run();
    check_memory_limits();
    if (fold.process_group->leads() && !fold.job.key.is_trial()) publish_outputs(fold, outputs);
    return {records::Outcome::done, "", findings(outputs)};
  } catch (const NumericFailure& error) {
    records::AttemptReport report = failure(records::Failure::numeric, error.what(), findings(std::nullopt));
    if (fold.job.key.is_trial())
      report.outcome = records::Outcome::done;  // a valid trial result: the candidate is bad
    return report;
  } catch (const Stopped&) {
    if (link.paused()) {
      const std::string message =
          fmt::format("paused at step {}, so that all workers end together", trainer.state().position.step);
      log::info("{}", message);
      return {records::Outcome::moved, message};
    }
    const std::string message = fmt::format("checkpoint at step {}", trainer.state().position.step);
    log::info("stopped, with a {}", message);
    return {records::Outcome::stopped, message};
  } catch (const std::exception&) {
    check_memory_limits();  // oneDNN does not say why it "could not create a primitive"
    throw;
  }
}

}  // namespace

records::AttemptReport train_fold(Link& link) {
  try {
    return run_job(link);
  } catch (const InputError& error) {
    return failure(records::Failure::input, error.what());
  } catch (const MemoryLimitError& error) {
    return failure(records::Failure::memory, error.what());
  } catch (const std::exception& error) {
    if (is_out_of_memory(error))
      return failure(records::Failure::memory, records::out_of_memory_message(short_message(error)));
    if (records::is_disk_full(error))
      return failure(records::Failure::disk, records::disk_full_message(error.what()));
    if (const auto remedy = remedy_for_model(error))
      return failure(records::Failure::input, short_message(error) + ' ' + *remedy);
    log::error("{}", error.what());
    return {records::Outcome::crashed, short_message(error)};
  }
}

}  // namespace cleanfold::trainers
