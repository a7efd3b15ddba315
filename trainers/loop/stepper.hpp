#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/feed/raw_microbatch.hpp"
#include "trainers/health/layer_figures.hpp"
#include "trainers/loop/flat_buffers.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/overlapped_sum.hpp"
#include "trainers/loop/timing.hpp"

namespace cleanfold {

/// The results of a step, on the host.
struct StepReading {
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
  const Settings& settings;
  Timing& timing;
  std::function<Microbatch(RawMicrobatch)> prepare;  // see Sampler::prepare()
};

/// One optimizer step in two phases: measure(), then apply() or undo(). On a GPU, use GpuStepper.
class Stepper {
 public:
  explicit Stepper(StepContext context);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  /// Runs this member's microbatches of the batch and sums over the process group.
  virtual StepReading measure(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                              const StepExtras& extras);
  virtual void apply(const StepReading& reading, double rate_factor);
  /// Restores the buffers that measure() changed, such as BatchNorm's running statistics.
  void undo() { buffers_.restore(); }

  Optimizer& optimizer() { return optimizer_; }

 protected:
  /// A step's outcome, as fp32 scalars on the device.
  struct Figures {
    at::Tensor loss, hits, action, gradient_norm;
  };

  /// Writes the unscaled gradients to the parameters' gradient buffer. Save the model's buffers first.
  Figures compute_gradients(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                            const at::Tensor& action, StepReading& reading);
  /// The tensors to read back: `figures`, followed by the figures of `sample` unless that is null.
  std::vector<at::Tensor> listed(const Figures& figures, LayerSample* sample, double scale) const;
  /// Stores the host values of listed() in `reading` and `sample`.
  static void enter(std::span<const float> values, LayerSample* sample, StepReading& reading);

  StepContext context_;
  FlatParameters parameters_;
  FlatBuffers buffers_;
  Optimizer optimizer_;

 private:
  Figures run_passes(std::span<const Microbatch> microbatches, const PassOptions& options,
                     StepReading& reading);
  void sum_over_members(Figures& figures, double share);

  std::optional<OverlappedSum> overlapped_sum_;
};

}  // namespace cleanfold
