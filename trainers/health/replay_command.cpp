#include "trainers/health/replay_command.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "records/incident.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/health/step_snapshot.hpp"

namespace cleanfold::trainers {
namespace {

fs::path incident_folder(const fs::path& given) {
  fs::path folder = fs::is_regular_file(given) ? given.parent_path() : given;
  if (fs::exists(folder / "step.safetensors")) return folder;
  std::vector<std::string> below;
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator(folder, absent)) {
    if (entry.path().filename() == "step.safetensors") below.push_back(entry.path().parent_path());
  }
  std::ranges::sort(below);
  throw InputError(fmt::format(
      "{} is no saved incident; {}", display_path(given),
      below.empty() ? "give a folder under RUN/ARM/fold-I/incidents" : "give one of " + list_some(below)));
}

// About 20 times the narrower type's rounding error, as errors accumulate through a network.
double tolerance(const ReplayOptions& a, const ReplayOptions& b) {
  const Precision narrow = std::min(a.precision, b.precision);
  const bool tf32 = narrow == Precision::fp32 && (a.device.is_cuda() || b.device.is_cuda());
  return narrow == Precision::bf16 ? 0.1 : narrow == Precision::fp16 || tf32 ? 0.02 : 1e-3;
}

std::string outcome(const StepSnapshot& snapshot, const Replay& run) {
  std::string text = "loss " + records::format_figure(run.loss);
  if (snapshot.training) text += ", gradient norm " + records::format_figure(run.gradient_norm);
  const std::optional<Origin>& origin = run.trace.origin();
  if (!origin) return text + (run.finite() ? ": finite" : ": not finite");
  text += fmt::format(
      ": first {} from {} {}", origin->nan ? "NaN" : "infinity",
      origin->node.empty() ? origin->op : fmt::format("{}, the backward of {}", origin->node, origin->op),
      records::place_of(origin->where));
  return origin->rows.empty() ? text : text + ", for samples " + list_some(snapshot.ids_of(origin->rows));
}

// A cast is a no-op in one precision and a copy in another, which would misalign the two operator lists.
std::vector<TracedOperation> without_casts(std::vector<TracedOperation> operations) {
  std::erase_if(operations,
                [](const TracedOperation& o) { return o.op == "aten::to" || o.op == "aten::_to_copy"; });
  return operations;
}

std::string first_parting(const Replay& first, const Replay& second, double limit) {
  const auto left = without_casts(first.trace.operations);
  const auto right = without_casts(second.trace.operations);
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    const TracedOperation& a = left[i];
    const TracedOperation& b = right[i];
    const std::string place = fmt::format("The runs part {} ({})", records::place_of(a.where), a.op);
    if (a.op != b.op || a.sample.sizes() != b.sample.sizes())
      return place + ": the model takes another branch.";
    if (std::isfinite(a.largest) != std::isfinite(b.largest)) {
      return fmt::format("{}: its largest value is {} in the first and {} in the second.", place,
                         records::format_figure(a.largest), records::format_figure(b.largest));
    }
    const double size = std::max(a.sample.norm().item<double>(), b.sample.norm().item<double>());
    if (const double error = (a.sample - b.sample).norm().item<double>() / size; error > limit) {
      return fmt::format("{}: its outputs differ by {:.3g}%, more than the {:g}% of rounding.", place,
                         100 * error, 100 * limit);
    }
  }
  if (first.trace.backward.has_value() != second.trace.backward.has_value()) {
    const Origin& origin = first.trace.backward ? *first.trace.backward : *second.trace.backward;
    return fmt::format("The runs part in the backward pass, {} ({}).", records::place_of(origin.where),
                       origin.node);
  }
  if (std::abs(first.gradient_norm - second.gradient_norm) > 5 * limit * second.gradient_norm) {
    return "The runs part in the backward pass: the forward passes agree, the gradients do not.";
  }
  return "The runs do not part: every operator agrees within rounding.";
}

}  // namespace

std::string replay_incident(const fs::path& given, const std::string& device, const std::string& precision) {
  const fs::path folder = incident_folder(given);
  const StepSnapshot snapshot = StepSnapshot::load(folder);
  settings::Settings settings = snapshot.spec.settings;
  settings.run.threads = std::min(settings.run.threads.value_or(1), usable_cores());
  std::string text;
  for (const Json& incident : read_json(folder / "incident.json"))
    text += incident.get<records::Incident>().describe() + '\n';

  const bool gpu_missing = settings.run.device == "cuda" && gpu::list().empty();
  if (gpu_missing) text += "It was recorded on a GPU, and there is none here: the CPU stands in.\n";
  const std::string recorded_device = gpu_missing ? "cpu" : settings.run.device;
  const Precision wider = snapshot.precision < Precision::fp32 ? Precision::fp32 : Precision::fp64;
  const Precision asked = !precision.empty() ? precision_named(precision)
                          : device.empty()   ? wider
                                             : snapshot.precision;

  std::vector<std::pair<ReplayOptions, Replay>> runs;
  std::vector<std::vector<std::string>> lines;
  const auto run = [&](const char* title, const std::string& where, Precision type,
                       std::optional<double> fault) {
    const double scale = type == snapshot.precision ? snapshot.scale : 1;
    const ReplayOptions options{open_backend(settings, where, 0), type, scale, fault, /*traced=*/true};
    runs.emplace_back(options, replay(snapshot, options));
    lines.push_back({title,
                     fmt::format("{} on {}{}", name_of(type), where, fault ? " with the injected fault" : ""),
                     outcome(snapshot, runs.back().second)});
  };
  run("as recorded", recorded_device, snapshot.precision, snapshot.fault);
  run("again", device.empty() ? recorded_device : device, asked, std::nullopt);

  const auto& [first_options, first] = runs[0];
  const auto& [second_options, second] = runs[1];
  text += fmt::format("\n{}\n{}\n", align_columns(lines),
                      first_parting(first, second, tolerance(first_options, second_options)));
  if (first_options.device != second_options.device &&
      (first.drew_random_numbers || second.drew_random_numbers)) {
    text += "The model draws random numbers, and these differ between a GPU and the CPU.\n";
  }
  return text;
}

}  // namespace cleanfold::trainers
