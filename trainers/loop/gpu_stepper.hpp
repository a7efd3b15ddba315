#pragma once

#include <deque>

#include "trainers/loop/step_graph.hpp"
#include "trainers/loop/stepper.hpp"

namespace cleanfold::trainers {

/// Queues training steps on a GPU, so that the host need not wait for them. The GPU applies a queued step by
/// itself if the loss and the gradient norm are finite and the loss is within a limit. Otherwise it halts:
/// neither that step nor any later step changes the weights or the optimizer, and undo() restores the state
/// from just before that step.
///
/// forward_backward() queues a step with a limit that no loss passes, so queued and measured steps are
/// bitwise equal.
class GpuStepper final : public Stepper {
 public:
  /// With cuda.graphs, batches of `full_batch` samples are replayed from a CUDA graph. If that is impossible,
  /// the model's notes say why.
  GpuStepper(StepContext context, c10::Device device, std::size_t full_batch);

  // Call forward_backward() and apply() only when no step is queued.
  StepResult forward_backward(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                              const StepExtras& extras) override;
  void apply(const StepResult& reading, double rate_factor) override;

  /// False while a CUDA graph is being verified, or if the model has host state that a halt cannot undo.
  bool can_queue() const { return !has_host_state_ && !(graph_ && graph_->is_checking()); }

  struct Update {
    double rate_factor = 0;
    double loss_limit = -HUGE_VAL;
  };
  void queue(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
             const StepExtras& extras, const Update& update);
  /// The oldest queued step's result. If that step was not applied, drops later steps and clears the halt.
  StepResult collect();

 private:
  struct Queued {
    Download figures;
    StepResult reading;
    LayerSample* sample;
  };

  at::Tensor controls_for(const Update& update, double scale, int action) const;
  at::Tensor run(std::vector<RawMicrobatch> microbatches, const std::vector<at::Tensor>& tensors,
                 PassOptions options, LayerSample* sample, StepResult& reading);
  void update_unless_halted(const at::Tensor& controls, const at::Tensor& gradient_norm);

  c10::Device device_;
  std::size_t full_batch_;
  bool has_host_state_ = context_.model.graph_obstacle().has_value();
  at::Tensor halted_;
  std::deque<Queued> queued_;
  std::optional<StepGraph> graph_;
};

}  // namespace cleanfold::trainers
