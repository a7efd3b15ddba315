#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/feed/raw_microbatch.hpp"
#include "trainers/health/layer_figures.hpp"
#include "trainers/loop/flat_buffers.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/overlapped_sum.hpp"
#include "trainers/loop/timing.hpp"

namespace cleanfold {

/// What the host reads of a step.
struct StepReading {
  double loss = 0;
  double gradient_norm = 0;  // unscaled
  double hits = 0;
  int action = 0;        // in a process group, the leader's
  bool applied = false;  // by a GPU on its own
  at::Tensor logits;     // of this member's last microbatch, if they were asked for
  std::string anomaly;   // anomaly mode's complaint, if it was on and had one

  bool is_finite() const { return std::isfinite(loss) && std::isfinite(gradient_norm); }
};

/// What goes along with a step, and costs no further wait for the device or the process group.
struct StepExtras {
  LayerSample* sample = nullptr;  // gets the gradients, and the values of its figures
  int action = 0;                 // for the process group, if this member leads it
  bool needs_logits = false;
};

/// What steps work on.
struct StepContext {
  Model& model;
  const Objective& objective;
  ProcessGroup& process_group;
  const Settings& settings;
  Timing& timing;
  std::function<Microbatch(RawMicrobatch)> prepare;  // see Sampler::prepare()
};

/// One optimizer step in two halves: measure(), then apply() or undo(). On a GPU it has to be a GpuStepper.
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
  /// Puts back what measure() changed, such as BatchNorm's running statistics.
  void undo() { buffers_.restore(); }

  Optimizer& optimizer() { return optimizer_; }

 protected:
  /// A step's outcome, as fp32 scalars on the device.
  struct Figures {
    at::Tensor loss, hits, action, gradient_norm;
  };

  /// Leaves the unscaled gradients in the parameters'. The buffers have to be saved first.
  Figures compute_gradients(const std::vector<RawMicrobatch>& microbatches, const PassOptions& options,
                            const at::Tensor& action, StepReading& reading);
  /// The figures, and then those of the sample if there is one.
  std::vector<at::Tensor> listed(const Figures& figures, LayerSample* sample, double scale) const;
  /// Takes the values of listed().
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
