#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/feed/raw_microbatch.hpp"
#include "trainers/health/layer_stats.hpp"
#include "trainers/loop/bucketed_all_reduce.hpp"
#include "trainers/loop/flat_buffers.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/timing.hpp"

namespace cleanfold::trainers {

/// The results of a step, on the host.
struct StepResult {
  double loss = 0;
  double gradient_norm = 0;  // unscaled
  double hits = 0;
  int action = 0;        // a Checkpointer::Action; in a process group, the leader's
  bool applied = false;  // whether a GPU has already applied the step
  at::Tensor logits;     // of this member's last microbatch, if requested
  std::string anomaly;   // anomaly mode's error message, if any

  bool is_finite() const { return std::isfinite(loss) && std::isfinite(gradient_norm); }
};

/// Extra data that is exchanged with a step, at no extra synchronisation with the device or the group.
struct StepExtras {
  LayerSample* sample = nullptr;  // receives the gradients, and the host values of its figures
  int action = 0;                 // a Checkpointer::Action to broadcast, if this member is the leader
  bool needs_logits = false;
};

struct StepContext {
  Model& model;
  const Objective& objective;
  ProcessGroup& process_group;
  const settings::Settings& settings;
  Timing& timing;
  std::function<Microbatch(RawMicrobatch)> prepare;  // see Sampler::prepare()
};

/// One optimizer step in two phases: forward_backward(), then apply() or undo(). On a GPU, use GpuStepper.
class Stepper {
 public:
  explicit Stepper(StepContext context);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  /// Runs this member's microbatches of the batch and sums over the process group.
  virtual StepResult forward_backward(const std::vector<RawMicrobatch>& microbatches,
                                      const PassOptions& options, const StepExtras& extras);
  virtual void apply(const StepResult& reading, double rate_factor);
  /// Restores the buffers that forward_backward() changed, such as BatchNorm's running statistics.
  void undo() { buffers_.restore(); }

  Optimizer& optimizer() { return optimizer_; }

 protected:
  /// A step's outcome, as fp32 scalars on the device.
  struct StepScalars {
    at::Tensor loss, hits, action, gradient_norm;
  };

  /// Writes the unscaled gradients to the parameters' gradient buffer. Save the model's buffers first.
  StepScalars compute_gradients(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                                const at::Tensor& action, StepResult& reading);
  /// The tensors to read back: `figures`, followed by the figures of `sample` unless that is null.
  std::vector<at::Tensor> listed(const StepScalars& figures, LayerSample* sample, double scale) const;
  /// Stores the host values of listed() in `reading` and `sample`.
  static void enter(std::span<const float> values, LayerSample* sample, StepResult& reading);

  StepContext context_;
  FlatParameters parameters_;
  FlatBuffers buffers_;
  Optimizer optimizer_;

 private:
  StepScalars run_passes(std::span<const Microbatch> microbatches, const PassOptions& options,
                         StepResult& reading);
  void sum_over_members(StepScalars& figures, double share);

  std::optional<BucketedAllReduce> all_reduce_;
};

}  // namespace cleanfold::trainers
