#include "trainers/loop/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/log.hpp"

namespace cleanfold::trainers {

Journal::Journal(const Fold& fold, const TrainingState& state, const TrainingLength& length)
    : fold_(fold), state_(state), length_(length) {
  // Estimates the checkpoint size: each weight, its rollback copy, and two moments if the weight is trained.
  std::int64_t bytes = 0;
  for (const auto& [name, tensor] : fold.model->parameters())
    bytes += tensor.numel() * tensor.element_size() * (tensor.requires_grad() ? 4 : 2);
  fold.link.expect(length.steps, bytes);
}

void Journal::rewrite_history() {
  if (!fold_.process_group->leads()) return;
  AtomicFile file(fold_.files.metrics, fold_.job.staging);
  for (const records::Epoch& epoch : state_.history) file.write(json_line(epoch) + '\n');
  file.publish(Durability::unsynced);
  metrics_ = open_file(fold_.files.metrics, O_WRONLY | O_APPEND);
}

void Journal::add_epoch() {
  if (!fold_.process_group->leads()) return;
  const records::Epoch& epoch = state_.history.back();
  const std::string line = json_line(epoch) + '\n';
  // A short write means a full disk; the rewrite then reports it.
  if (::write(metrics_.get(), line.data(), line.size()) != std::ssize(line)) rewrite_history();

  std::string text =
      fmt::format("epoch {}/{}: loss {:.4f}", state_.history.size(), length_.epochs(), epoch.train_loss);
  if (!std::isnan(epoch.train_accuracy)) text += fmt::format(", accuracy {:.3f}", epoch.train_accuracy);
  if (const std::string& monitor = fold_.settings.train.monitor; !epoch.validation.empty())
    text += fmt::format(", validation {} {:.4f}", monitor, tasks::value_of(epoch.validation, monitor));
  if (epoch.skipped_steps != 0) text += fmt::format(", {} steps skipped", epoch.skipped_steps);
  log::info("{}", text);
}

void Journal::show(const char* phase, double scored) {
  fold_.link.heartbeat();
  // A fold that reports no pace is never moved to another worker, and a move would lose unsaved state.
  if (const std::string_view name = phase; name != "starting" && !fold_.model->has_unsaved_state)
    fold_.link.advance(state_.position.step, name == "scoring");
  if (steady_seconds() - last_shown_ >= 0.5) write_progress(phase, scored);
  if (!std::isnan(scored) && steady_seconds() - last_logged_ < 20) return;
  last_logged_ = steady_seconds();
  if (!std::isnan(scored)) log::info("{}: {:.0f}%", phase, 100 * scored);
}

void Journal::write_progress(const char* phase, double scored) {
  if (!fold_.process_group->leads()) return;
  last_shown_ = steady_seconds();
  const Position& position = state_.position;
  const int epochs = length_.epochs();
  const double pace =
      (state_.timing.total() - state_.timing.start) / static_cast<double>(state_.health.steps);
  const records::Progress progress{
      phase,
      std::min(position.epoch + 1, epochs),
      epochs,
      position.step,
      length_.steps,
      position.samples > 0 ? position.loss_sum / position.samples : state_.health.loss.last,
      pace * static_cast<double>(length_.steps - position.step),
      scored};
  AtomicFile file(fold_.files.progress, fold_.job.staging);
  file.write(json_line(progress));
  file.publish(Durability::unsynced);
}

}  // namespace cleanfold::trainers
