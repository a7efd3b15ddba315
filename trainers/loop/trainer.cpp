#include "trainers/loop/trainer.hpp"

#include <ATen/ATen.h>

#include "base/log.hpp"
#include "trainers/loop/evaluator.hpp"

namespace cleanfold {

Json metric_values(const std::vector<Metric>& metrics) {
  Json values = Json::object();
  for (const Metric& metric : metrics) values[metric.name] = metric.value ? Json(*metric.value) : Json();
  return values;
}

Trainer::Trainer(Fold& fold)
    : fold_(fold),
      settings_(fold.settings),
      state_(settings_),
      batches_(fold.rows.train, fold.batch_size(), fold.seeds),
      stepper_(*fold.model, *fold.objective, *fold.team, settings_, state_.timing),
      guard_(fold, state_, stepper_),
      journal_(fold, state_, settings_.train.epochs * batches_.steps_per_epoch()),
      checkpoints_(fold.files.checkpoints, fold.job.staging) {}

Outputs Trainer::run() {
  journal_.rewrite_history();
  fold_.model->set_training(true);
  while (!finished()) {
    if (state_.position.step == (state_.position.epoch + 1) * batches_.steps_per_epoch()) {
      close_epoch();
    } else {
      step();
    }
    journal_.show("training");
    checkpoint_if_due();
  }
  if (!state_.best_weights.empty()) fold_.model->load_state(state_.best_weights);
  return evaluate(fold_.rows.held_out, "scoring");
}

bool Trainer::finished() const {
  const int epoch = state_.position.epoch;
  const std::optional<int>& patience = settings_.train.patience;
  return epoch >= settings_.train.epochs || (patience && epoch - state_.best.epoch >= *patience);
}

void Trainer::step() {
  Position& position = state_.position;
  const std::span<const int> rows = batches_.rows_at(position.step);
  const int interval = settings_.health.sample_steps;
  const bool sampled = interval > 0 && (position.step % interval == 0 || position.applied == 0);

  const Reading reading =
      stepper_.measure(parts_of(rows, false), guard_.pass_options(sampled, state_.timing.step));
  const Symptom symptom = guard_.observe(reading, rows, sampled);
  if (symptom == Symptom::none) {
    stepper_.apply(reading, state_.rate_factor * schedule_factor(settings_.train, position.applied,
                                                                 batches_.steps_per_epoch()));
    ++position.applied;
    position.gradient_norm.add(reading.gradient_norm);
  } else {
    stepper_.undo();
    if (guard_.handle_step(symptom, rows, [&] { return parts_of(rows, true); }) ==
        Guard::Response::try_again) {
      journal_.rewrite_history();
      return;
    }
    ++position.skipped;
    ++state_.health.skipped_steps;
  }
  if (state_.precision == Precision::fp16) state_.scaler.update(symptom != Symptom::none, settings_.scaler);
  ++position.step;
  position.loss_sum += reading.loss * static_cast<double>(rows.size());
  position.hits += reading.hits;
  position.samples += static_cast<double>(rows.size());
}

std::vector<Part> Trainer::parts_of(std::span<const int> rows, bool whole_team) {
  const Timer timer(state_.timing.data, whole_team ? &state_.timing.replay : nullptr);
  const auto runs = split_batch(rows, fold_.batch_size(), fold_.parts_per_batch());
  const double weight = fold_.weight_of(rows);
  Random seeds(fold_.seeds.of("step", state_.position.step));
  std::vector<Part> parts;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::uint64_t seed = seeds.next();
    if (whole_team || fold_.team->takes(i))
      parts.push_back(fold_.make_part(runs[i], state_.position.step, seed, weight));
  }
  return parts;
}

void Trainer::close_epoch() {
  Position& position = state_.position;
  const double factor = schedule_factor(settings_.train, std::max<std::int64_t>(position.applied - 1, 0),
                                        batches_.steps_per_epoch());
  Json line = {
      {"epoch", position.epoch + 1},
      {"step", position.step},
      {"train_loss", position.loss_sum / position.samples},
      {"train_accuracy", fold_.run.samples.task == Task::regression ? NAN : position.hits / position.samples},
      {"lr", settings_.train.lr * state_.rate_factor * factor},
      {"gradient_norm", position.gradient_norm.mean()},
      {"gradient_norm_max", position.gradient_norm.max},
      {"loss_scale", state_.precision == Precision::fp16 ? Json(state_.loss_scale()) : Json()},
      {"skipped_steps", position.skipped}};
  if (settings_.validates()) validate(line);
  state_.history.push_back(std::move(line));
  position.start_next_epoch();
  journal_.add_epoch();
}

void Trainer::validate(Json& line) {
  const std::string& monitor = settings_.train.monitor;
  const auto metrics = score(fold_.run.samples, evaluate(fold_.rows.validation, "validating"));
  line["validation"] = metric_values(metrics);
  const Metric& metric = *std::ranges::find(metrics, monitor, &Metric::name);
  if (!metric.value) {
    throw InputError(
        fmt::format("train.monitor: {} is undefined on this fold's validation split ({}); use \"loss\", "
                    "or raise folds.validation_fraction",
                    monitor, metric.reason));
  }
  const double sign = lower_is_better(monitor) ? -1 : 1;
  if (state_.best.epoch > 0 && sign * *metric.value <= sign * state_.best.value) return;
  state_.best = {state_.position.epoch + 1, *metric.value};
  if (settings_.train.select == "best") copy_to_host(fold_.model->state(), state_.best_weights);
}

Outputs Trainer::evaluate(const std::vector<int>& rows, const char* phase) {
  fold_.model->set_training(false);
  Outputs outputs = Evaluator(fold_, state_, guard_, rows, [&] {
                      journal_.show(phase);
                      if (fold_.team->size() == 1 && fold_.link.stop_requested()) checkpoint_if_due();
                    }).run();
  fold_.model->set_training(true);
  return outputs;
}

void Trainer::checkpoint_if_due() {
  enum Order { go_on, save, stop };
  const bool due = steady_seconds() - last_checkpoint_ >= settings_.run.checkpoint_seconds;
  const int order = fold_.team->from_leader(fold_.link.stop_requested() ? stop : due ? save : go_on);
  if (order != go_on && fold_.team->leads()) {
    const Timer timer(state_.timing.checkpoint);
    Snapshot snapshot;
    snapshot.put("model", fold_.model->state());
    stepper_.optimizer().save(snapshot);
    state_.save(snapshot);
    checkpoints_.save(snapshot);
    last_checkpoint_ = steady_seconds();
  }
  if (order == stop) throw Stopped();
}

void Trainer::resume() {
  std::vector<std::string> damaged;
  const auto snapshot = checkpoints_.load(damaged);
  if (snapshot) {
    fold_.model->load_state(snapshot->take("model"));
    stepper_.optimizer().load(*snapshot);
    state_.load(*snapshot);
    log::info("resuming from the checkpoint of step {}", state_.position.step);
  }
  if (!fold_.team->leads()) return;
  for (const std::string& message : damaged) {
    fold_.link.warn(fmt::format(
        "{}; going on from {}", message,
        snapshot ? fmt::format("the last good one, of step {}", state_.position.step) : "the start"));
  }
}

}  // namespace cleanfold
