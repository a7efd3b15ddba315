#include "trainers/loop/step_graph.hpp"

#include <ATen/ATen.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"

namespace cleanfold::trainers {
namespace {

// The first match is the captured step itself. Only later steps can reveal a value that the graph froze.
constexpr int matches_needed = 3;

// The free memory required, in multiples of the graph's memory: 1 for eager steps, 2 for an fp32 replay.
constexpr std::int64_t room_to_leave = 3;

// Relative to a tensor's norm. Allows for atomic additions in a different order.
double tolerance_of(Precision precision) {
  return precision == Precision::fp32 ? 1e-3 : precision == Precision::fp16 ? 1e-2 : 5e-2;
}

enum class Agreement { same, different, unknown };

// The first tensor is the step's figures. If they are not finite, as is common at the initial loss scale, the
// comparison is inconclusive.
Agreement compare(const std::vector<at::Tensor>& expected, const std::vector<at::Tensor>& found,
                  double tolerance) {
  std::vector<at::Tensor> norms;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    // A buffer may hold infinities on purpose, as an attention mask does.
    const auto plain = [i](const at::Tensor& t) { return i == 0 ? t : t.to(at::kFloat).nan_to_num(0, 0, 0); };
    const at::Tensor wanted = plain(expected[i]);
    norms.insert(norms.end(), {wanted.norm(), (plain(found[i]) - wanted).norm()});
  }
  const std::vector<float> values = read_back(norms);
  if (!std::isfinite(values[0])) return Agreement::unknown;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    if (std::isfinite(values[i]) && !(values[i + 1] <= tolerance * values[i])) return Agreement::different;
  }
  return Agreement::same;
}

}  // namespace

std::string no_graph_note(const std::string& reason) {
  return "cuda.graphs: steps run without a graph, as " + reason;
}

StepGraph::StepGraph(c10::Device device, Effects effects, const settings::Settings& settings,
                     std::vector<std::string>& notes)
    : device_(device),
      recorder_(gpu::recorder(device)),
      effects_(std::move(effects)),
      settings_(settings),
      notes_(notes) {}

bool StepGraph::is_checking() const {
  return recorder_ && matches_ < matches_needed;
}

at::Tensor StepGraph::run(const Step& step) {
  if (!recorder_) return {};
  if (step.precision != precision_ || step.packet.layout() != layout_) {
    precision_ = step.precision;
    layout_ = step.packet.layout();
    figures_.reset();
    matches_ = 0;
  }
  if (is_checking()) return step.can_be_undone && replay_and_check(step) ? figures_ : at::Tensor();
  replay(step);
  return figures_;
}

void StepGraph::replay(const Step& step) {
  bytes_.copy_(step.packet.bytes(), /*non_blocking=*/true);
  seed_generators(device_, step.seed);
  recorder_->replay();
}

bool StepGraph::record(const Step& step) {
  std::int64_t bytes = 0;
  try {
    bytes_ = send(step.packet.bytes(), device_);
    // A cuDNN RNN rebuilds its dropout state after each seeding. That synchronises, which fails the capture.
    seed_generators(device_, step.seed);
    bytes = recorder_->record([&] { figures_ = step.run(bytes_); });
  } catch (const std::exception& error) {
    give_up(fmt::format("the step could not be captured ({})", short_message(error)));
    return false;
  }
  if (cpu_generator_has_moved()) {
    give_up("the model draws random numbers on the CPU");
  } else if (room_to_leave * bytes * settings_.run.workers_per_device > gpu::memory(device_).free) {
    give_up(fmt::format("its {} would leave too little of the GPU's memory", format_bytes(bytes)));
  }
  return recorder_ != nullptr;
}

bool StepGraph::replay_and_check(const Step& step) {
  // Outside the try block: if the eager step runs out of memory, the fold itself has failed.
  const at::Tensor figures = step.run(send(step.packet.bytes(), device_));
  try {
    return replay_and_compare(step, figures);
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
  }
  give_up("there is too little memory to check one");
  effects_.undo();
  return false;
}

bool StepGraph::replay_and_compare(const Step& step, const at::Tensor& figures) {
  std::vector<at::Tensor> expected = {figures};
  for (const at::Tensor& tensor : effects_.written) expected.push_back(tensor.clone());
  effects_.undo();
  if (!figures_.defined() && !record(step)) return false;

  replay(step);
  std::vector<at::Tensor> found = effects_.written;
  found.insert(found.begin(), figures_);
  const Agreement verdict =
      compare(expected, found, settings_.cuda.deterministic ? 0 : tolerance_of(precision_));
  if (verdict == Agreement::same) {
    if (++matches_ == matches_needed)
      log::info("steps run as a CUDA graph, which has matched {} ordinary ones", matches_);
    return true;
  }
  effects_.undo();
  if (verdict == Agreement::different) give_up("the graph's result differed from an ordinary step's");
  return false;
}

void StepGraph::give_up(const std::string& reason) {
  log::info("{}", notes_.emplace_back(no_graph_note(reason)));
  bytes_.reset();
  figures_.reset();
  recorder_.reset();
}

}  // namespace cleanfold::trainers
