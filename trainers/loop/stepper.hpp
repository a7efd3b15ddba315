#pragma once

#include "trainers/device/team.hpp"
#include "trainers/feed/raw_part.hpp"
#include "trainers/health/layer_figures.hpp"
#include "trainers/loop/flat_buffers.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/overlapped_sum.hpp"
#include "trainers/loop/timing.hpp"

namespace cleanfold {

/// What the host reads of a step.
struct Reading {
  double loss = 0;
  double gradient_norm = 0;  // unscaled
  double hits = 0;
  int order = 0;         // in a team, the leader's
  bool applied = false;  // by a GPU on its own
  at::Tensor logits;     // of this member's last part, if they were asked for
  std::string anomaly;   // anomaly mode's complaint, if it was on and had one

  bool is_finite() const { return std::isfinite(loss) && std::isfinite(gradient_norm); }
};

/// What goes along with a step, and costs no further wait for the device or the team.
struct Errands {
  LayerSample* sample = nullptr;  // gets the gradients, and the values of its figures
  int order = 0;                  // for the team, if this member leads it
  bool needs_logits = false;
};

/// What steps work on.
struct StepContext {
  Model& model;
  const Objective& objective;
  Team& team;
  const Settings& settings;
  Timing& timing;
  std::function<Part(RawPart)> prepare;  // see Feed::prepare()
};

/// One optimizer step in two halves: measure(), then apply() or undo(). On a GPU it has to be a GpuStepper.
class Stepper {
 public:
  explicit Stepper(StepContext context);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  /// Runs this member's parts of the batch and sums over the team.
  virtual Reading measure(const std::vector<RawPart>& parts, const PassOptions& options,
                          const Errands& errands);
  virtual void apply(const Reading& reading, double rate_factor);
  /// Puts back what measure() changed, such as BatchNorm's running statistics.
  void undo() { buffers_.restore(); }

  Optimizer& optimizer() { return optimizer_; }

 protected:
  /// A step's outcome, as fp32 scalars on the device.
  struct Figures {
    at::Tensor loss, hits, order, gradient_norm;
  };

  /// Leaves the unscaled gradients in the parameters'. The buffers have to be saved first.
  Figures compute_gradients(const std::vector<RawPart>& parts, const PassOptions& options,
                            const at::Tensor& order, Reading& reading);
  /// The figures, and then those of the sample if there is one.
  std::vector<at::Tensor> listed(const Figures& figures, LayerSample* sample, double scale) const;
  /// Takes the values of listed().
  static void enter(std::span<const float> values, LayerSample* sample, Reading& reading);

  StepContext context_;
  FlatParameters parameters_;
  FlatBuffers buffers_;
  Optimizer optimizer_;

 private:
  Figures run_passes(std::span<const Part> parts, const PassOptions& options, Reading& reading);
  void sum_over_team(Figures& figures, double share);

  std::optional<OverlappedSum> overlapped_sum_;
};

}  // namespace cleanfold
