#include "trainers/loop/guard.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "settings/architectures.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/loop/weights_copy.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t steps_between_kept_states = 25;
constexpr std::size_t most_notes = 10;

}  // namespace

PassOptions Guard::pass_options(LayerSample* sample, double& account) {
  PassOptions options{state_.precision, state_.loss_scale(), injected_fault(state_.position.step)};
  if (sample == nullptr) return options;
  options.on_operation = [this, sample, &account](const Operation& operation) {
    const Timer timer(state_.timing.watch, &account);
    sample->add_activations(operation);
  };
  return options;
}

std::optional<double> Guard::safe_loss(std::int64_t step) const {
  const DivergenceDetector& divergence = state_.health.divergence;
  const settings::Settings::Health& settings = fold_.settings.health;
  if (is_due_to_keep(step) || divergence.rising() || injected_fault(step) || settings.anomaly == "always")
    return std::nullopt;
  return 0.999 * settings.divergence_factor * divergence.yardstick;  // a margin for fp32 rounding
}

bool Guard::is_due_to_keep(std::int64_t step) const {
  return state_.kept_weights.empty() || step >= state_.kept_position.step + steps_between_kept_states;
}

Symptom Guard::observe(const StepResult& reading, std::span<const int> rows, const LayerSample* sample) {
  const Timer timer(state_.timing.watch);
  Health& health = state_.health;
  const std::int64_t step = state_.position.step;
  ++health.steps;
  health.loss.add(reading.loss);
  health.gradient_norm.add(reading.gradient_norm);
  if (state_.precision == Precision::fp16) health.loss_scale.add(state_.loss_scale());
  if (!std::isfinite(reading.loss)) return Symptom::non_finite_loss;

  if (health.loss.count == 1 && fold_.process_group->leads() &&
      !settings::architecture_of(fold_.settings).built_in && fold_.run.samples.task->has_classes &&
      fold_.model->loss_expects_logits()) {
    if (auto incident = check_for_probabilities(reading.logits, step)) {
      incident->samples = fold_.ids_of(rows);
      fold_.link.warn(incident->describe());
      health.add(*std::move(incident));
    }
  }
  const double chance = fold_.objective->chance_loss();
  if (health.divergence.observe(step, reading.loss, chance, fold_.settings.health.divergence_factor))
    return Symptom::runaway_loss;
  keep_if_calm(reading.loss);
  if (!std::isfinite(reading.gradient_norm)) return Symptom::non_finite_gradient;

  if (sample != nullptr) sample->enter_gradients();
  if (!reading.anomaly.empty() && health.notes.size() < most_notes) {
    health.notes.push_back(fmt::format("step {}: anomaly mode said \"{}\", but no NaN reached a gradient",
                                       step, reading.anomaly));
  }
  return Symptom::none;
}

// Runs before the optimizer, so the saved weights are exactly those that gave the calm loss.
void Guard::keep_if_calm(double loss) {
  if (!is_due_to_keep(state_.position.step) || !state_.health.divergence.is_calm(loss)) return;
  state_.kept_position = state_.position;
  copy_weights(*fold_.model, fold_.settings, state_.kept_weights);
}

Guard::Response Guard::handle_step(Symptom symptom, std::span<const int> rows,
                                   const std::function<std::vector<Microbatch>()>& all_microbatches) {
  const Timer timer(state_.timing.replay);
  Action action = Action::skip;
  if (fold_.process_group->leads()) {
    const bool routine = symptom == Symptom::non_finite_gradient && state_.precision == Precision::fp16 &&
                         !state_.scaler.at_floor(fold_.settings.scaler);
    if (routine && !state_.health.take_replay(fold_.settings.health.replays)) {
      state_.health.add(scaler_overflow(state_.position.step, state_.loss_scale(), fold_.ids_of(rows)));
    } else {
      action = investigate(symptom, all_microbatches(), /*training=*/true);
    }
  }
  return carry_out(action);
}

void Guard::handle_evaluation(const Microbatch& microbatch) {
  const Timer timer(state_.timing.replay, &state_.timing.evaluation);
  carry_out(fold_.process_group->leads()
                ? investigate(Symptom::non_finite_loss, {microbatch}, /*training=*/false)
                : Action::fail);
}

Guard::Action Guard::investigate(Symptom symptom, std::vector<Microbatch> microbatches, bool training) {
  Health& health = state_.health;
  const std::int64_t step = state_.position.step;
  StepSnapshot snapshot{
      fold_.spec, fold_.objective->spec(), fold_.model->state(), std::move(microbatches), {},
      training,   state_.precision,        state_.loss_scale(),  injected_fault(step)};
  for (const Microbatch& microbatch : snapshot.microbatches) {
    for (const int row : microbatch.rows) snapshot.ids[row] = fold_.run.samples.ids[row];
  }
  ++health.replays;
  const bool first_overflow = !health.has(records::IncidentKind::scaler_overflow);
  std::vector<records::Incident> incidents = diagnose(
      {snapshot, symptom, step, fold_.device, health.divergence,
       state_.scaler.at_floor(fold_.settings.scaler), first_overflow, [&] { fold_.link.heartbeat(); }});
  const Action action = choose(incidents);
  if (action == Action::skip) {
    if (first_overflow) log::info("{}", incidents.front().describe());
  } else {
    const fs::path folder = save(snapshot, incidents);
    diagnosis_.clear();
    for (records::Incident& incident : incidents) {
      incident.more["recovered"] = action != Action::fail;
      diagnosis_ += incident.describe() + ' ';
    }
    diagnosis_ += "To run the step again: cleanfold replay " + display_path(folder);
  }
  for (records::Incident& incident : incidents) health.add(std::move(incident));
  return action;
}

Guard::Action Guard::choose(const std::vector<records::Incident>& incidents) const {
  const records::Incident& cause = incidents.front();
  const settings::Settings::Health& settings = fold_.settings.health;
  if (cause.kind == records::IncidentKind::scaler_overflow) return Action::skip;
  if (settings.on_failure == "stop" || std::ssize(state_.health.recoveries) >= settings.recoveries ||
      incidents.back().kind == records::IncidentKind::device_mismatch) {
    return Action::fail;
  }
  if (cause.kind == records::IncidentKind::divergence)
    return state_.kept_weights.empty() ? Action::fail : Action::rewind;
  const bool too_narrow = cause.kind == records::IncidentKind::forward_overflow ||
                          cause.kind == records::IncidentKind::scale_collapse ||
                          cause.more.value("cured_by_fp32", false);
  return too_narrow ? Action::widen : Action::fail;
}

fs::path Guard::save(const StepSnapshot& snapshot, std::vector<records::Incident>& incidents) const {
  std::string name = fmt::format("{}-step-{}", name_of(incidents.front().kind), state_.position.step);
  if (const std::size_t earlier = state_.health.recoveries.size(); earlier > 0)
    name += fmt::format("-after-recovery-{}", earlier);
  const fs::path staged = fs::path(fold_.job.staging) / name;
  fs::create_directory(staged);
  snapshot.save(staged);
  for (records::Incident& incident : incidents) {
    incident.more["saved"] = "incidents/" + name;
    if (incident.kind != records::IncidentKind::divergence || state_.kept_weights.empty()) continue;
    checkpoints::EncodedTensors({state_.kept_weights}).write(staged / "before-rise.safetensors");
    incident.more["kept_step"] = state_.kept_position.step;
    incident.detail +=
        fmt::format("; the weights of step {}, before the rise, are kept", state_.kept_position.step);
  }
  write_atomically(staged / "incident.json", json_document(incidents));
  fs::path folder = fold_.files.incidents / name;
  fs::create_directories(folder);
  // Moved file by file: a killed attempt may have left the folder, and the user may have added notes to it.
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(staged), {}))
    fs::rename(file, folder / file.filename());
  return folder;
}

Guard::Response Guard::carry_out(Action leaders_action) {
  const auto action = static_cast<Action>(fold_.process_group->broadcast(static_cast<int>(leaders_action)));
  if (action == Action::skip) return Response::skip;
  if (action == Action::fail) throw NumericFailure(diagnosis_);

  std::string change = fmt::format("at step {}, ", state_.position.step);
  if (action == Action::widen) {
    const bool bf16 =
        state_.precision == Precision::fp16 && (fold_.device.is_cpu() || gpu::has_bf16(fold_.device));
    state_.precision = bf16 ? Precision::bf16 : Precision::fp32;
    change += "went on in " + name_of(state_.precision);
  } else {
    fold_.model->load_state(state_.kept_weights);
    stepper_.optimizer().reset();  // its moments contain the diverging gradients
    state_.position = state_.kept_position;
    state_.history.resize(state_.position.epoch);
    state_.health.divergence.forget_rise();
    state_.rate_factor /= 10;
    change += fmt::format("went back to step {} with a learning rate of {:g}", state_.position.step,
                          fold_.settings.train.lr * state_.rate_factor);
  }
  state_.health.recoveries.push_back(change);
  if (fold_.process_group->leads()) fold_.link.warn(fmt::format("recovered: {}. {}", change, diagnosis_));
  return Response::try_again;
}

}  // namespace cleanfold::trainers
