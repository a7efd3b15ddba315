#pragma once

#include "trainers/device/recorder.hpp"
#include "trainers/tasks/pass.hpp"

namespace cleanfold {

/// Runs steps of one shape from a recording, once that has matched ordinary steps. If it cannot be made or
/// does not match, a note says so and all later steps are left to the caller.
class StepGraph {
 public:
  struct Step {
    /// Queues a step. Returns its fp32 figures.
    std::function<std::vector<at::Tensor>(const Part&, const PassOptions&)> run;
    /// Puts back what run() changed.
    std::function<void()> undo;
    /// All that run() writes to.
    std::vector<at::Tensor> written;
  };

  /// Recorded steps have `rows` samples. With `exact`, they must match ordinary ones without any rounding.
  StepGraph(std::unique_ptr<Recorder> recorder, Step step, std::size_t rows, bool exact,
            std::vector<std::string>& notes);

  /// The step's figures, valid until the next call. Undefined if it is not run, and then nothing has changed.
  at::Tensor run(const Part& part, const PassOptions& options);

 private:
  void load(const Part& part, const PassOptions& options);
  void replay();
  bool replay_and_check(const Part& part, const PassOptions& options);
  bool record();
  void give_up(const std::string& reason);

  std::unique_ptr<Recorder> recorder_;  // null after giving up
  Step step_;
  std::size_t rows_;
  bool exact_;
  std::vector<std::string>& notes_;
  // What the recording reads and writes.
  Part part_;
  PassOptions options_;
  at::Tensor figures_;
  int matches_ = 0;
};

/// The note for a fold whose steps are not recorded.
std::string no_graph_note(const std::string& reason);

}  // namespace cleanfold
