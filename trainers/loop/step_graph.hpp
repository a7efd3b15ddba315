#pragma once

#include "settings/settings.hpp"
#include "trainers/amp/precision.hpp"
#include "trainers/device/recorder.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold::trainers {

/// Runs steps of one shape as a CUDA graph, once the graph has matched eager steps. If the graph cannot be
/// captured, takes too much memory or does not match, adds a note and leaves all later steps to the caller.
class StepGraph {
 public:
  /// The tensors that a step writes without an optimizer update, and a function that undoes the step.
  struct Effects {
    std::vector<at::Tensor> written;
    std::function<void()> undo;
  };

  struct Step {
    const Packet& packet;  // everything that differs between steps, except the seed
    Precision precision;
    std::uint64_t seed;
    /// Launches the step, given a device copy of the packet's bytes. Returns the step's fp32 figures.
    std::function<at::Tensor(const at::Tensor&)> run;
    bool can_be_undone;
  };

  StepGraph(c10::Device device, Effects effects, const settings::Settings& settings,
            std::vector<std::string>& notes);

  /// Returns the step's figures, valid until the next call. Returns an undefined tensor, and changes nothing,
  /// if the caller has to run the step instead.
  at::Tensor run(const Step& step);
  /// Whether the graph is still being verified. That needs steps that can be undone, as each runs twice.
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
  const settings::Settings& settings_;
  std::vector<std::string>& notes_;
  // The layout and precision that were captured, and the graph's static input and output tensors.
  std::vector<Packet::Field> layout_;
  Precision precision_ = Precision::fp32;
  at::Tensor bytes_, figures_;
  int matches_ = 0;
};

/// The note for a fold that runs without a CUDA graph.
std::string no_graph_note(const std::string& reason);

}  // namespace cleanfold::trainers
