#include "trainers/loop/trainer.hpp"

#include <ATen/ATen.h>

#include "base/log.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/range.hpp"
#include "trainers/loop/evaluator.hpp"
#include "trainers/loop/weights_copy.hpp"

namespace cleanfold::trainers {
namespace {

// For recomputing BatchNorm's statistics. For comparison, a running average with PyTorch's momentum is as
// noisy as the mean of 19 batches.
constexpr std::int64_t most_batches_for_statistics = 50;

// The number of steps that stay queued on a GPU while the host waits for the result of the step before them.
constexpr std::size_t steps_ahead = 2;

// A final model holds nothing out, but its health checks need outputs in evaluation mode. So it predicts
// about as many of its training rows as a fold holds out.
std::vector<int> rows_to_check(const Fold& fold) {
  constexpr std::size_t fewest = 16;
  std::vector<int> rows = fold.rows.train;
  Random(fold.seeds.of("rows_to_check")).shuffle(rows);
  const std::size_t share = rows.size() / folds::fold_count(fold.run.splits.front());
  rows.resize(std::min(rows.size(), std::max(share, fewest)));
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

Trainer::Trainer(Fold& fold)
    : fold_(fold),
      settings_(fold.settings),
      state_(settings_),
      frozen_(fold, state_, [this] { poll_stop("starting"); }),
      loader_(fold, frozen_),
      length_(settings_.train, loader_.steps_per_pass(), fold.choices ? fold.choices->epochs : std::nullopt),
      stepper_(make_stepper()),
      guard_(fold, state_, *stepper_),
      journal_(fold, state_, length_),
      checkpointer_(fold, state_, stepper_->optimizer()),
      statistics_(*fold.model, *fold.process_group) {}

std::unique_ptr<Stepper> Trainer::make_stepper() {
  StepContext context{
      *fold_.model, *fold_.objective, *fold_.process_group,
      settings_,    state_.timing,    [this](RawMicrobatch raw) { return loader_.prepare(std::move(raw)); }};
  if (fold_.device.is_cpu()) return std::make_unique<Stepper>(std::move(context));
  auto stepper = std::make_unique<GpuStepper>(std::move(context), fold_.device, loader_.batch_size());
  gpu_stepper_ = stepper.get();
  return stepper;
}

tasks::Outputs Trainer::run() {
  journal_.rewrite_history();
  if (!finished()) {
    train();
    state_.kept_weights.clear();  // only a training step can roll back to these weights
    checkpointer_.carry_out(Checkpointer::save_trained);
  }
  if (!state_.best_weights.empty()) fold_.model->load_state(state_.best_weights);
  if (fold_.job.key.is_final()) return evaluate(rows_to_check(fold_), "scoring");
  return evaluate(fold_.rows.held_out, "scoring");
}

void Trainer::train() {
  fold_.model->set_training(true);
  while (!finished()) {
    int action = Checkpointer::none;
    if (state_.position.step == end_of_epoch()) {
      close_epoch();
      action = fold_.process_group->broadcast(checkpointer_.due_action());
    } else {
      action = advance();
    }
    journal_.show("training");
    if (!fold_.process_group->is_distributed()) action = checkpointer_.due_action();
    while (action != Checkpointer::none && !queued_.empty()) action = std::max(action, collect_step());
    carry_out(action, "training");
  }
}

bool Trainer::finished() const {
  const int epoch = state_.position.epoch;
  const std::optional<int>& patience = settings_.train.patience;
  return epoch >= length_.epochs() || (patience && epoch - state_.best.epoch >= *patience);
}

std::int64_t Trainer::end_of_epoch() const {
  return std::min((state_.position.epoch + 1) * length_.steps_per_epoch, length_.steps);
}

// Nothing here depends on how fast the GPU is, so all members of a process group do the same.
int Trainer::advance() {
  frozen_.update();
  if (!queue_step()) return queued_.empty() ? step() : collect_step();
  return queued_.size() > steps_ahead ? collect_step() : Checkpointer::none;
}

// A synchronous step: the host waits for the result, and then decides whether to apply the step.
int Trainer::step() {
  const Position& position = state_.position;
  const Batch batch = [&] {
    const Timer timer(state_.timing.data);
    return loader_.take(position.step);
  }();
  std::optional<LayerSample> sampled;
  if (samples_layers(position.step) || (settings_.health.sample_steps > 0 && position.applied == 0))
    sampled.emplace(state_.health.layers, fold_.device);
  LayerSample* const sample = sampled ? &*sampled : nullptr;
  const StepResult reading = stepper_->forward_backward(
      batch.microbatches, guard_.pass_options(sample, state_.timing.step),
      {sample, action_for_members(), /*needs_logits=*/state_.health.loss.count == 0});
  conclude(batch, reading, sample);
  if (!std::exchange(has_stepped_, true)) {
    const Timer timer(state_.timing.data);
    loader_.keep_samples_on_gpu();
  }
  return reading.action;
}

// Queues the next step on a GPU, assuming that all earlier queued steps are good. Returns false if the step
// cannot be queued yet or must run synchronously.
bool Trainer::queue_step() {
  if (gpu_stepper_ == nullptr || !has_stepped_ || !gpu_stepper_->can_queue()) return false;
  const std::int64_t step = state_.position.step + std::ssize(queued_);
  const std::optional<double> safe_loss = guard_.safe_loss(step);
  if (!safe_loss || step == end_of_epoch() || samples_layers(step) || state_.position.applied == 0)
    return false;

  const ProfilerRange range("queued step");
  std::optional<gpu::ForbidSyncGuard> no_waits;
  if (forbids_waits_) no_waits.emplace();
  Scaler scaler = state_.scaler;
  for (std::size_t i = 0; i < queued_.size(); ++i) scaler.update(/*overflowed=*/false, settings_.scaler);
  const double factor = rate_factor(state_.position.applied + std::ssize(queued_));
  {
    const Timer timer(state_.timing.data);
    queued_.push_back(loader_.take(step));
  }
  gpu_stepper_->queue(queued_.back().microbatches,
                      {state_.precision, state_.precision == Precision::fp16 ? scaler.scale : 1},
                      {.action = action_for_members()}, {factor, *safe_loss / queued_.back().loss_factor});
  return true;
}

int Trainer::collect_step() {
  const Batch batch = std::move(queued_.front());
  queued_.pop_front();
  const StepResult reading = gpu_stepper_->collect();
  if (!reading.applied) queued_.clear();
  if (!reading.applied && reading.is_finite()) {
    // A high loss may be harmless, but later steps have overwritten this step's gradients, so run it again.
    stepper_->undo();
    return step();
  }
  conclude(batch, reading, nullptr);
  return reading.action;
}

void Trainer::conclude(const Batch& batch, const StepResult& reading, const LayerSample* sample) {
  Position& position = state_.position;
  StepResult comparable = reading;
  comparable.loss *= batch.loss_factor;
  const Symptom symptom = guard_.observe(comparable, batch.rows, sample);
  if (symptom == Symptom::none) {
    if (!reading.applied) stepper_->apply(reading, rate_factor(position.applied));
    ++position.applied;
    position.gradient_norm.add(reading.gradient_norm);
  } else {
    TORCH_CHECK(!reading.applied, "the GPU has applied a bad step");
    stepper_->undo();
    if (guard_.handle_step(symptom, batch.rows, [&] {
          return loader_.microbatches_for_diagnosis(position.step);
        }) == Guard::Response::try_again) {
      journal_.rewrite_history();
      return;
    }
    ++position.skipped;
    ++state_.health.skipped_steps;
  }
  if (state_.precision == Precision::fp16) state_.scaler.update(symptom != Symptom::none, settings_.scaler);
  ++position.step;
  position.loss_sum += reading.loss * static_cast<double>(batch.rows.size());
  position.hits += reading.hits;
  position.samples += static_cast<double>(batch.rows.size());
}

bool Trainer::samples_layers(std::int64_t step) const {
  return settings_.health.sample_steps > 0 && step % settings_.health.sample_steps == 0;
}

double Trainer::rate_factor(std::int64_t applied) const {
  return state_.rate_factor * length_.schedule_factor(settings_.train, applied);
}

int Trainer::action_for_members() {
  return fold_.process_group->is_distributed() ? checkpointer_.due_action() : Checkpointer::none;
}

void Trainer::close_epoch() {
  Position& position = state_.position;
  const double factor =
      length_.schedule_factor(settings_.train, std::max<std::int64_t>(position.applied - 1, 0));
  records::Epoch epoch{
      .epoch = position.epoch + 1,
      .step = position.step,
      .train_loss = position.loss_sum / position.samples,
      .train_accuracy = fold_.run.samples.task->has_classes ? position.hits / position.samples : NAN,
      .lr = settings_.train.lr * state_.rate_factor * factor,
      .gradient_norm = position.gradient_norm.mean(),
      .gradient_norm_max = position.gradient_norm.max,
      .loss_scale = state_.precision == Precision::fp16 ? state_.loss_scale() : NAN,
      .skipped_steps = position.skipped};
  if (settings_.validates()) validate(epoch);
  state_.history.push_back(std::move(epoch));
  position.start_next_epoch();
  journal_.add_epoch();
}

void Trainer::validate(records::Epoch& epoch) {
  const std::string& monitor = settings_.train.monitor;
  epoch.validation = folds::score(fold_.run.samples, evaluate(fold_.rows.validation, "validating"));
  const tasks::Metric& metric = *tasks::find_metric(epoch.validation, monitor);
  if (!metric.value) {
    throw InputError(
        fmt::format("train.monitor: {} is undefined on this fold's validation split ({}); use \"loss\", "
                    "or raise folds.validation_fraction",
                    monitor, metric.reason));
  }
  const double sign = tasks::lower_is_better(monitor) ? -1 : 1;
  if (state_.best.epoch > 0 && sign * *metric.value <= sign * state_.best.value) return;
  state_.best = {state_.position.epoch + 1, *metric.value};
  if (settings_.train.select == "best") copy_weights(*fold_.model, settings_, state_.best_weights);
}

// Uses the first batches of training, with the same augmentation.
void Trainer::recompute_statistics(const char* phase) {
  const Timer timer(state_.timing.evaluation);
  const ProfilerRange range("evaluation");
  statistics_.recompute(
      std::min(loader_.steps_per_pass(), most_batches_for_statistics),
      [&](std::int64_t step) { return loader_.microbatches_at(step); }, [&] { poll_stop(phase); });
}

tasks::Outputs Trainer::evaluate(const std::vector<int>& rows, const char* phase) {
  fold_.model->set_training(false);
  recompute_statistics(phase);
  const auto evaluator = [&](const std::vector<int>& scored_rows) {
    return Evaluator(fold_, state_, guard_, frozen_, scored_rows,
                     [&](double scored) { poll_stop(phase, scored); });
  };
  // A trial is scored on the validation split itself, so it has nothing to choose on.
  if (fold_.inference && settings_.predict.chooses_components() && &rows == &fold_.rows.held_out &&
      !fold_.job.key.is_trial())
    fold_.inference->largest_component = evaluator(fold_.rows.validation).choose_components();
  tasks::Outputs outputs = evaluator(rows).run();
  const bool needs_validation =
      settings_.metrics.threshold.needs_validation() && &rows != &fold_.rows.validation;
  outputs.set_thresholds(
      fold_.thresholds(needs_validation ? evaluator(fold_.rows.validation).run() : outputs));
  fold_.model->set_training(true);
  return outputs;
}

// Called during long work, to report progress and check for a stop. Only a single worker can stop here: the
// members of a process group cannot agree on a stop at this point.
void Trainer::poll_stop(const char* phase, double scored) {
  journal_.show(phase, scored);
  if (fold_.process_group->size() == 1 && fold_.link.stop_requested()) carry_out(Checkpointer::stop, phase);
}

void Trainer::carry_out(int action, const char* phase) {
  if (action == Checkpointer::stop) journal_.write_progress(phase);
  checkpointer_.carry_out(action);
}

}  // namespace cleanfold::trainers
