#pragma once

#include <deque>

#include "trainers/loop/step_graph.hpp"
#include "trainers/loop/stepper.hpp"

namespace cleanfold {

/// Steps that the host need not wait for. The GPU applies a queued step by itself if its figures are finite
/// and its loss is within a limit. If not, it halts: neither that step nor any later one changes the weights
/// or the optimizer, and undo() goes back to just before it.
///
/// measure() is a step that no loss would pass, so queued and measured steps give the same bytes.
class GpuStepper final : public Stepper {
 public:
  /// With cuda.graphs, batches of `full_batch` samples are replayed from a recording. If they cannot be, the
  /// model's notes say why.
  GpuStepper(StepContext context, c10::Device device, std::size_t full_batch);

  // These two are for when no step is queued.
  StepReading measure(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                      const StepExtras& extras) override;
  void apply(const StepReading& reading, double rate_factor) override;

  /// Not while a recording is compared with measured steps, nor if a halt could not undo what the model does.
  bool can_queue() const { return !has_host_state_ && !(graph_ && graph_->is_checking()); }

  struct Update {
    double rate_factor = 0;
    double loss_limit = -HUGE_VAL;
  };
  void queue(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
             const StepExtras& extras, const Update& update);
  /// Of the oldest queued step. If that was not applied, the later ones are forgotten and the halt is lifted.
  StepReading collect();

 private:
  struct Queued {
    Download figures;
    StepReading reading;
    LayerSample* sample;
  };

  at::Tensor controls_for(const Update& update, double scale, int action) const;
  at::Tensor run(std::vector<RawMicrobatch> microbatches, const std::vector<at::Tensor>& tensors,
                 PassOptions options, LayerSample* sample, StepReading& reading);
  void update_unless_halted(const at::Tensor& controls, const at::Tensor& gradient_norm);

  c10::Device device_;
  std::size_t full_batch_;
  bool has_host_state_ = context_.model.graph_obstacle().has_value();
  at::Tensor halted_;
  std::deque<Queued> queued_;
  std::optional<StepGraph> graph_;
};

}  // namespace cleanfold
