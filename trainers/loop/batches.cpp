#include "trainers/loop/batches.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers {

BatchOrder::BatchOrder(std::vector<int> rows, int batch_size, const Seeds& seeds, LoneSample lone)
    : rows_(std::move(rows)),
      batch_size_(batch_size),
      seeds_(seeds),
      lone_(lone),
      steps_per_pass_(divide_up(std::ssize(rows_), batch_size)) {
  if (steps_per_pass_ > 1 && std::ssize(rows_) % batch_size == 1) --steps_per_pass_;
}

void BatchOrder::balance(const std::vector<int>& labels) {
  classes_.resize(std::ranges::max(labels) + 1);
  for (const int row : rows_) classes_[labels[row]].push_back(row);
  std::erase(classes_, std::vector<int>());
}

std::vector<int> BatchOrder::rows_of_pass(Random& random) const {
  if (classes_.empty()) return rows_;
  std::vector<std::vector<int>> classes = classes_;
  random.shuffle(classes);
  for (std::vector<int>& own : classes) random.shuffle(own);
  std::vector<int> rows;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const std::vector<int>& own = classes[i % classes.size()];
    rows.push_back(own[i / classes.size() % own.size()]);
  }
  return rows;
}

std::span<const int> BatchOrder::rows_at(std::int64_t step) {
  if (const std::int64_t pass = step / steps_per_pass_; pass != shuffled_pass_) {
    Random random(seeds_.of("batches", pass));
    shuffled_ = rows_of_pass(random);
    random.shuffle(shuffled_);
    shuffled_pass_ = pass;
  }
  const std::int64_t index = step % steps_per_pass_;
  const auto rest = std::span(shuffled_).subspan(index * batch_size_);
  if (index + 1 == steps_per_pass_ && lone_ == LoneSample::joins) return rest;
  return rest.first(std::min(batch_size_, std::ssize(rest)));
}

TrainingLength::TrainingLength(const settings::Settings::Train& settings, std::int64_t steps_per_pass,
                               std::optional<int> most_epochs)
    : steps_per_epoch(settings.epoch_steps ? *settings.epoch_steps : steps_per_pass),
      scheduled_steps(settings.steps ? *settings.steps : settings.epochs * steps_per_epoch),
      steps(most_epochs ? std::min(scheduled_steps, *most_epochs * steps_per_epoch) : scheduled_steps) {}

int TrainingLength::epochs() const {
  return static_cast<int>(divide_up(steps, steps_per_epoch));
}

double TrainingLength::schedule_factor(const settings::Settings::Train& settings,
                                       std::int64_t applied) const {
  const auto step = static_cast<double>(applied);
  const auto epoch_steps = static_cast<double>(steps_per_epoch);
  const double warmup = std::round(settings.warmup_epochs * epoch_steps);
  if (step < warmup) return (step + 1) / warmup;
  const double done =
      std::min(1.0, (step - warmup) / std::max(1.0, static_cast<double>(scheduled_steps) - warmup));
  if (settings.schedule == "cosine") return (1 + std::cos(std::numbers::pi * done)) / 2;
  if (settings.schedule == "poly") return std::pow(1 - done, settings.poly_power);
  if (settings.schedule == "step")
    return std::pow(settings.step_factor, std::floor(step / (settings.step_epochs * epoch_steps)));
  return 1;
}

int microbatch_size(int batch_size, int microbatches) {
  return static_cast<int>(divide_up(batch_size, microbatches));
}

std::vector<std::span<const int>> split_batch(std::span<const int> rows, int batch_size, int microbatches) {
  const int size = microbatch_size(batch_size, microbatches);
  std::int64_t count = divide_up(std::ssize(rows), size);
  if (size > 1)
    count = std::clamp<std::int64_t>(std::ssize(rows) / 2, 1, std::min<std::int64_t>(count, microbatches));
  std::vector<std::span<const int>> runs;
  for (; count > 0; --count) {
    runs.push_back(rows.first(divide_up(std::ssize(rows), count)));
    rows = rows.subspan(runs.back().size());
  }
  return runs;
}

}  // namespace cleanfold::trainers
