#include "trainers/loop/step_graph.hpp"

#include <ATen/ATen.h>

#include "base/log.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold {
namespace {

// The first is the step that was recorded. Only the others can show that something was frozen.
constexpr int matches_needed = 3;

// Of a tensor's norm: what atomic additions in another order can come to.
double tolerance_of(Precision precision) {
  return precision == Precision::fp32 ? 1e-3 : precision == Precision::fp16 ? 1e-2 : 5e-2;
}

enum class Verdict { same, different, unknown };

// The figures come first. If they are not finite, as with a fresh scaler, they say nothing about a recording.
Verdict compare(const std::vector<at::Tensor>& expected, const std::vector<at::Tensor>& found,
                double tolerance) {
  std::vector<at::Tensor> norms;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const at::Tensor wanted = expected[i].to(at::kFloat);
    norms.insert(norms.end(), {wanted.norm(), (found[i].to(at::kFloat) - wanted).norm()});
  }
  const std::vector<float> values = read_back(norms);
  if (!std::isfinite(values[0])) return Verdict::unknown;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    if (std::isfinite(values[i]) && !(values[i + 1] <= tolerance * values[i])) return Verdict::different;
  }
  return Verdict::same;
}

}  // namespace

std::string no_graph_note(const std::string& reason) {
  return "cuda.graphs: steps run without a graph, as " + reason;
}

StepGraph::StepGraph(std::unique_ptr<Recorder> recorder, Step step, std::size_t rows, bool exact,
                     std::vector<std::string>& notes)
    : recorder_(std::move(recorder)), step_(std::move(step)), rows_(rows), exact_(exact), notes_(notes) {}

at::Tensor StepGraph::run(const Part& part, const PassOptions& options) {
  if (!recorder_ || part.rows.size() != rows_ || options.fault || options.on_operation) return {};
  if (options.precision != options_.precision) {
    part_ = {};
    options_ = {options.precision};
    figures_.reset();
    matches_ = 0;
  }
  load(part, options);
  if (matches_ >= matches_needed) {
    replay();
    return figures_;
  }
  return replay_and_check(part, options) ? figures_ : at::Tensor();
}

void StepGraph::load(const Part& part, const PassOptions& options) {
  if (!part_.inputs.defined()) {
    part_ = part;
    for (at::Tensor* tensor : {&part_.inputs, &part_.targets, &part_.picked}) {
      if (tensor->defined()) *tensor = at::empty_like(*tensor);
    }
    options_.device_scale = at::full({}, options_.scale, part.inputs.options().dtype(at::kFloat));
  }
  part_.seed = part.seed;
  part_.inputs.copy_(part.inputs);
  part_.targets.copy_(part.targets);
  if (part.picked.defined()) part_.picked.copy_(part.picked);
  if (std::exchange(options_.scale, options.scale) != options.scale)
    options_.device_scale.fill_(options.scale);
}

void StepGraph::replay() {
  seed_generators(part_.inputs.device(), part_.seed);
  recorder_->replay();
}

bool StepGraph::record() {
  try {
    recorder_->record([this] { figures_ = joined(step_.run(part_, options_)); });
    return true;
  } catch (const std::exception& error) {
    give_up(fmt::format("the step could not be captured ({})", short_message(error)));
    return false;
  }
}

bool StepGraph::replay_and_check(const Part& part, const PassOptions& options) {
  // A user's model may write to its input, which the caller may yet need.
  Part ordinary = part;
  ordinary.inputs = part.inputs.clone();
  std::vector<at::Tensor> expected = {joined(step_.run(ordinary, options))};
  for (const at::Tensor& tensor : step_.written) expected.push_back(tensor.detach().clone());
  step_.undo();
  if (!figures_.defined() && !record()) return false;

  replay();
  std::vector<at::Tensor> found = step_.written;
  found.insert(found.begin(), figures_);
  const Verdict verdict = compare(expected, found, exact_ ? 0 : tolerance_of(options.precision));
  if (verdict == Verdict::same) {
    if (++matches_ == matches_needed)
      log::info("steps run as a CUDA graph, which has matched {} ordinary ones", matches_);
    return true;
  }
  step_.undo();
  if (verdict == Verdict::different) give_up("the graph's result differed from an ordinary step's");
  return false;
}

void StepGraph::give_up(const std::string& reason) {
  log::warn("{}", notes_.emplace_back(no_graph_note(reason)));
  part_ = {};
  figures_.reset();
  recorder_.reset();
}

}  // namespace cleanfold
