#pragma once

#include "trainers/health/diagnosis.hpp"
#include "trainers/loop/fold.hpp"
#include "trainers/loop/state.hpp"
#include "trainers/loop/stepper.hpp"

namespace cleanfold {

/// Ends a fold for a numeric reason. The message is the diagnosis.
class NumericFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Watches a fold's steps, has the bad ones diagnosed, and carries out health.on_failure. In a process group
/// the leader diagnoses, and all members act on its decision.
class Guard {
 public:
  Guard(Fold& fold, TrainingState& state, Stepper& stepper) : fold_(fold), state_(state), stepper_(stepper) {}

  /// The options for the next pass, which shows its activations to `sample` unless that is null.
  PassOptions pass_options(LayerSample* sample, double& account);

  /// For a step to come, if all before it are good: a loss up to which, with a finite gradient, observe()
  /// will find no symptom and need nothing of the weights before the step. None if the step has to be waited
  /// for.
  std::optional<double> safe_loss(std::int64_t step) const;

  /// Notes a measured step's figures and says what is wrong with it.
  Symptom observe(const StepReading& reading, std::span<const int> rows, const LayerSample* sample);

  enum class Response { skip, try_again };
  /// Deals with a bad training step, once it is undone. `all_microbatches` makes the whole process group's
  /// batch. After try_again the state has changed and says where to go on. Throws NumericFailure.
  Response handle_step(Symptom symptom, std::span<const int> rows,
                       const std::function<std::vector<Microbatch>()>& all_microbatches);
  /// Deals with a non-finite output in evaluation. If it returns, evaluation is worth another try.
  void handle_evaluation(const Microbatch& microbatch);

 private:
  enum class Action { skip, widen, rewind, fail };

  Action investigate(Symptom symptom, std::vector<Microbatch> microbatches, bool training);
  Action choose(const std::vector<Incident>& incidents) const;
  fs::path save(const StepSnapshot& snapshot, std::vector<Incident>& incidents) const;
  Response carry_out(Action action);
  bool is_due_to_keep(std::int64_t step) const;
  void keep_if_calm(double loss);

  Fold& fold_;
  TrainingState& state_;
  Stepper& stepper_;
  std::string diagnosis_ = "the fold's leader found a numeric fault";
};

}  // namespace cleanfold
