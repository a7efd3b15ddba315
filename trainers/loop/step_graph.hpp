#pragma once

#include "settings/settings.hpp"
#include "trainers/amp/precision.hpp"
#include "trainers/device/recorder.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold {

/// Runs steps of one shape from a recording, once that has matched ordinary steps. If it cannot be made,
/// takes too much memory or does not match, a note says so and all later steps are left to the caller.
class StepGraph {
 public:
  /// Of a step that the optimizer does not apply.
  struct Effects {
    std::vector<at::Tensor> written;
    std::function<void()> undo;
  };

  struct Step {
    const Packet& packet;  // all that differs from other steps, but for the seed
    Precision precision;
    std::uint64_t seed;
    /// Gives the device the step's work, for a copy of the packet's bytes there. Returns its fp32 figures.
    std::function<at::Tensor(const at::Tensor&)> run;
    bool can_be_undone;
  };

  StepGraph(c10::Device device, Effects effects, const Settings& settings, std::vector<std::string>& notes);

  /// The step's figures, valid until the next call. Undefined if it is not run, and then nothing has changed.
  at::Tensor run(const Step& step);
  /// Whether it waits for steps that can be undone, to run them both ways.
  bool is_checking() const;

 private:
  void replay(const Step& step);
  bool replay_and_check(const Step& step);
  bool replay_and_compare(const Step& step, const at::Tensor& figures);
  bool record(const Step& step);
  void give_up(const std::string& reason);

  c10::Device device_;
  std::unique_ptr<Recorder> recorder_;  // null after giving up
  Effects effects_;
  const Settings& settings_;
  std::vector<std::string>& notes_;
  // What is recorded, and what the recording reads and writes.
  std::vector<Packet::Field> layout_;
  Precision precision_ = Precision::fp32;
  at::Tensor bytes_, figures_;
  int matches_ = 0;
};

/// The note for a fold whose steps are not recorded.
std::string no_graph_note(const std::string& reason);

}  // namespace cleanfold
