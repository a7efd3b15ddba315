#include "trainers/doctor.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "records/checkup.hpp"
#include "settings/schema.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/health/step_snapshot.hpp"
#include "trainers/loop/gpu_stepper.hpp"

namespace cleanfold::trainers {
namespace {

constexpr int steps = 6;  // three to verify a CUDA graph, and three queued steps
constexpr std::int64_t batch_size = 16;
constexpr std::int64_t outputs = 3;

struct Workload {
  const char* arch;
  const char* task;
  const char* optimizer;
  std::vector<std::int64_t> shape;                      // of a batch
  at::Tensor (*targets_of)(const at::Tensor& samples);  // learnable from the samples
  bool is_graph = false;
};

at::Tensor first_values(const at::Tensor& samples) {
  return samples.flatten(1).slice(1, 0, outputs).to(at::kDouble);
}

at::Tensor largest_value(const at::Tensor& samples) {
  return first_values(samples).argmax(1);
}

at::Tensor positive_values(const at::Tensor& samples) {
  return (first_values(samples) > 0).to(at::kDouble);
}

at::Tensor rounded_values(const at::Tensor& samples) {
  return samples.select(1, 0).round().clamp(-1, 1).to(at::kLong) + 1;
}

struct SoloProcessGroup final : ProcessGroup {
  SoloProcessGroup() : ProcessGroup(0, 1, false) {}
  void all_reduce(const at::Tensor&) override {}
};

RawMicrobatch made_up_batch(const Workload& workload, int step) {
  const at::Tensor samples = at::randn(workload.shape, at::detail::createCPUGenerator(step + 1));
  const std::int64_t rows = samples.size(0);
  return {{.rows = std::vector<int>(rows),
           .targets = workload.targets_of(samples),
           .weight = static_cast<double>(rows)},
          {.samples = samples}};
}

ModelSpec spec_of(const Workload& workload) {
  ModelSpec spec{settings::default_settings(), {workload.shape.begin() + 1, workload.shape.end()}, outputs};
  settings::Settings& settings = spec.settings;
  settings.data.task = &tasks::task_named(workload.task);
  settings.model.arch = workload.arch;
  settings.model.encoder = "plain";
  settings.model.hidden = settings.model.channels = {16, 32};
  settings.train.optimizer = workload.optimizer;
  settings.train.lr = 1e-3;
  if (workload.is_graph) settings.data.edges = "a ring";
  return spec;
}

at::Tensor all_weights(const Model& model) {
  std::vector<at::Tensor> pieces;
  for (const auto& [name, tensor] : model.parameters()) pieces.push_back(tensor.detach().cpu().flatten());
  return at::cat(pieces);
}

// Returns each step's loss and gradient norm, followed by the norm of the total weight change.
std::vector<double> train(const Workload& workload, const ModelSpec& spec, c10::Device device,
                          PassOptions options, bool may_be_faulty) {
  const auto model = build_model(spec, device);
  model->initialize({});
  const at::Tensor initial = all_weights(*model);
  const std::vector<double> ones(outputs, 1);
  const auto objective = make_objective(spec.settings, {ones, std::vector<double>(outputs), ones}, device);
  const at::Tensor nodes = at::arange(batch_size, at::device(device).dtype(at::kLong));
  const at::Tensor ring = at::stack({nodes, nodes.roll(1)});
  SoloProcessGroup process_group;
  Timing timing;
  const StepContext context{*model, *objective, process_group, spec.settings, timing, [&](RawMicrobatch raw) {
                              raw.microbatch.inputs = raw.inputs.samples;
                              if (!workload.is_graph) return raw.microbatch;
                              raw.microbatch.named_inputs[edges_input] = ring;
                              raw.microbatch.picked = nodes;
                              return raw.microbatch;
                            }};
  std::optional<Stepper> on_cpu;
  std::optional<GpuStepper> on_gpu;
  Stepper& stepper = device.is_cpu()
                         ? on_cpu.emplace(context)
                         : on_gpu.emplace(context, device, made_up_batch(workload, 0).microbatch.rows.size());
  std::vector<double> figures;
  for (int step = 0; step < steps; ++step) {
    const std::vector batch = {made_up_batch(workload, step)};
    if (may_be_faulty) options.fault = injected_fault(step);
    const bool queues = on_gpu && on_gpu->can_queue();
    if (queues) on_gpu->queue(batch, options, {}, {1, INFINITY});
    const StepResult reading = queues ? on_gpu->collect() : stepper.forward_backward(batch, options, {});
    if (!queues) stepper.apply(reading, 1);
    figures.insert(figures.end(), {reading.loss, reading.gradient_norm});
  }
  // A real fold would fall back from the CUDA graph or the own kernels with a note. These networks never need
  // that fallback, so here a note is a failure.
  if (!model->notes.empty()) throw std::runtime_error(model->notes.front());
  figures.push_back((all_weights(*model) - initial).norm().item<double>());
  return figures;
}

// On a GPU, fp32 runs as TF32, which has fp16's precision. On a CPU, rounding can flip one ReLU of the U-Net,
// which alone causes an error of 0.07%.
double tolerance_of(c10::Device device, Precision precision) {
  return device.is_cpu() ? 5e-3 : precision == Precision::bf16 ? 0.1 : 0.02;
}

std::string compare(const std::vector<double>& found, const std::vector<double>& expected, double tolerance) {
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double error = std::abs(found[i] / expected[i] - 1);
    worst = std::max(worst, error);
    if (error <= tolerance) continue;
    const std::string figure =
        i + 1 == found.size()
            ? "the change of the weights"
            : fmt::format("the {} of step {}", i % 2 == 0 ? "loss" : "gradient norm", i / 2);
    throw std::runtime_error(
        fmt::format("{} is {:.4g}, and {:.4g} with LibTorch on the CPU", figure, found[i], expected[i]));
  }
  return fmt::format("within {:.2g}% of LibTorch on the CPU", 100 * worst);
}

std::vector<records::Checkup> try_training(c10::Device device, const std::string& subject) {
  // The convolutional networks use SGD: rounding flips a few of their many ReLUs, and Adam would amplify that
  // difference tenfold.
  const std::array workloads = {
      Workload{"mlp", "regression", "adam", {batch_size, 24}, first_values},
      Workload{"gcn", "classification", "adamw", {batch_size, 24}, largest_value, /*is_graph=*/true},
      Workload{"cnn", "multilabel", "sgd", {batch_size, 3, 16, 16}, positive_values},
      Workload{"unet", "segmentation", "sgd", {2, 1, 8, 8, 8}, rounded_values}};
  std::vector<Precision> precisions = {Precision::fp32};
  if (device.is_cuda()) precisions.push_back(Precision::fp16);
  if (device.is_cuda() && gpu::has_bf16(device)) precisions.push_back(Precision::bf16);

  std::vector<records::Checkup> checkups;
  for (const Workload& workload : workloads) {
    ModelSpec spec = spec_of(workload);
    ModelSpec reference = spec;
    reference.settings.cpu.kernels = "libtorch";
    const std::vector<double> expected = train(workload, reference, c10::kCPU, {}, /*may_be_faulty=*/false);
    for (const Precision precision : precisions) {
      for (const bool graph : device.is_cuda() ? std::vector{false, true} : std::vector{false}) {
        spec.settings.cuda.graphs = graph;
        const PassOptions options{precision, precision == Precision::fp16 ? 256.0 : 1};
        checkups.push_back(records::Checkup::of(subject,
                                                fmt::format("{}, {}, {}{}", workload.arch, workload.task,
                                                            name_of(precision), graph ? ", graph" : ""),
                                                [&] {
                                                  return compare(train(workload, spec, device, options,
                                                                       /*may_be_faulty=*/true),
                                                                 expected, tolerance_of(device, precision));
                                                }));
      }
    }
  }
  return checkups;
}

std::string try_nccl(int devices) {
  const at::Tensor values = at::arange(1 << 20, at::kFloat) % 1000;
  std::vector<at::Tensor> terms;
  for (int index = 0; index < devices; ++index) terms.push_back((values * (index + 1)).to(gpu::open(index)));
  gpu::sum_over_devices(terms);
  for (const at::Tensor& sum : terms) {
    if (!sum.cpu().equal(values * (devices * (devices + 1) / 2)))
      throw std::runtime_error(fmt::format("{} has got a wrong sum", sum.device().str()));
  }
  return "every GPU has got the exact sum";
}

}  // namespace

Json run_checkups(const std::string& subject, int number) {
  if (subject == "nccl") {
    return std::vector{records::Checkup::of(subject, "all-reduce over " + count_of(number, "GPU"),
                                            [&] { return try_nccl(number); })};
  }
  const c10::Device device = open_backend(settings::default_settings(), subject, number);
  return try_training(device, device.is_cpu() ? subject : fmt::format("cuda:{}", number));
}

}  // namespace cleanfold::trainers
