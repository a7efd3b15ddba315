#pragma once

#include "trainers/health/diagnosis.hpp"
#include "trainers/loop/fold.hpp"
#include "trainers/loop/state.hpp"
#include "trainers/loop/stepper.hpp"

namespace cleanfold::trainers {

/// Ends a fold because of a numerical problem. The message is the diagnosis.
class NumericFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Watches a fold's steps, has the bad ones diagnosed, and carries out health.on_failure. In a process group
/// the leader diagnoses, and all members act on its decision.
class Guard {
 public:
  Guard(Fold& fold, TrainingState& state, Stepper& stepper) : fold_(fold), state_(state), stepper_(stepper) {}

  /// The options for the next pass. The pass reports its activations to `sample` unless that is null.
  PassOptions pass_options(LayerSample* sample, double& account);

  /// The loss limit under which a future step can be applied without the host. If all earlier steps are good,
  /// the gradient is finite and the loss is within the limit, observe() will find no symptom and will not
  /// need the weights from before the step. Empty if the host must wait for the step.
  std::optional<double> safe_loss(std::int64_t step) const;

  /// Records a step's loss and gradient norm, and returns the step's symptom, if any.
  Symptom observe(const StepResult& reading, std::span<const int> rows, const LayerSample* sample);

  enum class Response { skip, try_again };
  /// Handles a bad training step after it has been undone. `all_microbatches` builds the whole process
  /// group's batch. After try_again, training continues from the changed TrainingState. Throws
  /// NumericFailure.
  Response handle_step(Symptom symptom, std::span<const int> rows,
                       const std::function<std::vector<Microbatch>()>& all_microbatches);
  /// Handles a non-finite output in evaluation. If this returns, the caller should evaluate again.
  void handle_evaluation(const Microbatch& microbatch);

 private:
  enum class Action { skip, widen, rewind, fail };

  Action investigate(Symptom symptom, std::vector<Microbatch> microbatches, bool training);
  Action choose(const std::vector<records::Incident>& incidents) const;
  fs::path save(const StepSnapshot& snapshot, std::vector<records::Incident>& incidents) const;
  Response carry_out(Action action);
  bool is_due_to_keep(std::int64_t step) const;
  void keep_if_calm(double loss);

  Fold& fold_;
  TrainingState& state_;
  Stepper& stepper_;
  std::string diagnosis_ = "the fold's leader found a numeric fault";
};

}  // namespace cleanfold::trainers
