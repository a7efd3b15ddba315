#pragma once

#include <vector>

#include "records/fold_files.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold::records {

/// One line of metrics.jsonl.
struct Epoch {
  int epoch = 0;  // from 1
  std::int64_t step = 0;
  double train_loss = NAN;
  double train_accuracy = NAN;
  double lr = NAN;
  double gradient_norm = NAN;
  double gradient_norm_max = NAN;
  double loss_scale = NAN;
  std::int64_t skipped_steps = 0;
  std::vector<tasks::Metric> validation;  // empty without a validation split

  friend void to_json(Json& json, const Epoch& value);
  friend void from_json(const Json& json, Epoch& value);
};

/// The lines of a fold's metrics.jsonl, by ascending epoch. The file is appended to without fsync, so it may
/// be missing or end in an incomplete line, which is skipped.
std::vector<Epoch> read_history(const FoldFiles& files);

}  // namespace cleanfold::records
