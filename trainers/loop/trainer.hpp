#pragma once

#include "trainers/loop/checkpointer.hpp"
#include "trainers/loop/gpu_stepper.hpp"
#include "trainers/loop/guard.hpp"
#include "trainers/loop/journal.hpp"
#include "trainers/loop/loader.hpp"
#include "trainers/loop/running_statistics.hpp"

namespace cleanfold::trainers {

/// Trains one fold and scores it.
class Trainer {
 public:
  explicit Trainer(Fold& fold);

  /// Resumes from the newest intact checkpoint, if there is one.
  void resume() { checkpointer_.resume(); }
  /// Trains to the end, leaves the chosen epoch's weights in the model, and returns the held-out
  /// predictions. A final model predicts some of its training rows instead. Throws Stopped or NumericFailure.
  tasks::Outputs run();

  TrainingState& state() { return state_; }
  std::int64_t optimizer_steps() { return stepper_->optimizer().steps(); }

 private:
  std::unique_ptr<Stepper> make_stepper();
  bool finished() const;
  std::int64_t end_of_epoch() const;
  void train();
  // The next three methods return the Checkpointer::Action of the process group's leader.
  int advance();
  int step();
  int collect_step();
  bool queue_step();
  void conclude(const Batch& batch, const StepResult& reading, const LayerSample* sample);
  bool samples_layers(std::int64_t step) const;
  double rate_factor(std::int64_t applied) const;
  int action_for_members();
  void close_epoch();
  void validate(records::Epoch& epoch);
  void recompute_statistics(const char* phase);
  tasks::Outputs evaluate(const std::vector<int>& rows, const char* phase);
  void poll_stop(const char* phase, double scored = NAN);
  void carry_out(int action, const char* phase);

  Fold& fold_;
  const settings::Settings& settings_;
  TrainingState state_;
  FrozenBody frozen_;
  Loader loader_;
  TrainingLength length_;
  GpuStepper* gpu_stepper_ = nullptr;  // stepper_ on a GPU; null on the CPU
  std::unique_ptr<Stepper> stepper_;
  Guard guard_;
  Journal journal_;
  Checkpointer checkpointer_;
  RunningStatistics statistics_;
  std::deque<Batch> queued_;  // batches queued on the GPU, starting at state_.position.step
  bool has_stepped_ = false;  // in this process
  bool forbids_waits_ = environment_variable("CLEANFOLD_FORBID_SYNC").has_value();
};

}  // namespace cleanfold::trainers
