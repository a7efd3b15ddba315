#include "trainers/loop/batches.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers {

BatchOrder::BatchOrder(std::vector<int> rows, int batch_size, const Seeds& seeds)
    : rows_(std::move(rows)),
      batch_size_(batch_size),
      seeds_(seeds),
      steps_per_epoch_(divide_up(std::ssize(rows_), batch_size)) {
  if (steps_per_epoch_ > 1 && std::ssize(rows_) % batch_size == 1) --steps_per_epoch_;
}

std::span<const int> BatchOrder::rows_at(std::int64_t step) {
  if (const std::int64_t epoch = step / steps_per_epoch_; epoch != shuffled_epoch_) {
    shuffled_ = rows_;
    Random(seeds_.of("batches", epoch)).shuffle(shuffled_);
    shuffled_epoch_ = epoch;
  }
  const std::int64_t index = step % steps_per_epoch_;
  const auto rest = std::span(shuffled_).subspan(index * batch_size_);
  return index + 1 == steps_per_epoch_ ? rest : rest.first(batch_size_);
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
