// trainers/device/gpu.hpp and gpu_norm.hpp, on the simulated device.

#include "trainers/device/gpu.hpp"

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <fmt/format.h>

#include "base/problems.hpp"
#include "tests/simulated_gpu/device.hpp"
#include "trainers/device/gpu_norm.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {
namespace {

using simulated::device;
using simulated::on_host;

thread_local std::vector<std::pair<const char*, simulated::Counts>> open_ranges;

class SimulatedRecorder final : public Recorder {
 public:
  std::int64_t record(const std::function<void()>& work) override {
    simulated::Device& gpu = device();
    graph_ = {};
    const at::Tensor random_state = gpu.generator.get_state();
    const std::int64_t allocated = gpu.allocated;
    const std::int64_t peak = std::exchange(gpu.peak, allocated);
    gpu.capture = &graph_;
    std::exception_ptr failure;
    try {
      const gpu::ForbidSyncGuard no_waits;
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    // A capture runs nothing, but the shapes of the results had to be found.
    gpu.capture = nullptr;
    gpu.generator.set_state(random_state);
    for (const auto& [block, bytes] : graph_.inputs)
      std::ranges::copy(bytes, static_cast<char*>(block->host.mutable_data()));
    const std::int64_t bytes = std::exchange(gpu.peak, std::max(peak, gpu.peak)) - allocated;
    if (failure) std::rethrow_exception(failure);
    return bytes;
  }

  void replay() override {
    for (const auto& [block, bytes] : graph_.inputs)
      TORCH_CHECK(!block->freed, "a graph uses memory that has been freed since it was captured");
    device().counts.launches += 3;  // LibTorch first fills in the generator's seed and offset
    if (device().fault == "graph" && std::exchange(has_run_, true)) return;
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    for (const auto& work : graph_.work) work();
  }

 private:
  simulated::Graph graph_;
  bool has_run_ = false;
};

// As on a stream, the host does not wait for a sum that stays on the device.
class SimulatedProcessGroup final : public ProcessGroup {
 public:
  SimulatedProcessGroup(Link& link, int member, int size)
      : ProcessGroup(member, size, /*is_distributed=*/true),
        relay_(make_process_group(link, member, size, c10::kCPU)) {}

  void all_reduce(const at::Tensor& values) override {
    if (values.is_cpu()) simulated::hidden_wait();
    simulated::launch([&] { relay_->all_reduce(on_host(values)); });
  }

  // Until the sum has finished, a reader finds NaNs, and what a writer leaves is lost.
  void start_all_reduce(const at::Tensor& values) override {
    if (started_.empty()) launches_before_ = device().counts.launches;
    simulated::launch([&] {
      started_.emplace_back(on_host(values), on_host(values).clone());
      on_host(values).fill_(NAN);
    });
  }

  void finish_all_reduces() override {
    const std::int64_t beside = device().counts.launches - launches_before_ - std::ssize(started_);
    if (device().logs) fmt::print(stderr, "simulated: beside the sums: launches={}\n", beside);
    for (const auto& [values, sum] : std::exchange(started_, {})) {
      relay_->all_reduce(sum);
      values.copy_(sum);
    }
  }

 private:
  std::unique_ptr<ProcessGroup> relay_;
  std::vector<std::pair<at::Tensor, at::Tensor>> started_;
  std::int64_t launches_before_ = 0;
};

// [groups, rows, channels] of a channels-last tensor, on its memory.
at::Tensor as_rows(const at::Tensor& tensor, const gpu::NormInputs& inputs) {
  if (!tensor.defined()) return tensor;
  return on_host(tensor).movedim(1, -1).view({inputs.per_sample ? tensor.size(0) : 1, -1, tensor.size(1)});
}

}  // namespace

ProfilerRange::ProfilerRange(const char* name) {
  open_ranges.emplace_back(name, device().counts);
}

ProfilerRange::~ProfilerRange() {
  const auto [name, before] = open_ranges.back();
  open_ranges.pop_back();
  const simulated::Counts& now = device().counts;
  if (!device().logs) return;
  std::fprintf(stderr, "simulated: %s: launches=%ld waits=%ld up=%ld down=%ld\n", name,
               now.launches - before.launches, now.waits - before.waits, now.bytes_up - before.bytes_up,
               now.bytes_down - before.bytes_down);
}

}  // namespace cleanfold::trainers

namespace cleanfold::trainers::gpu {

Json versions() {
  return {{"cuda", "simulated"}};
}

Json list() {
  Json devices = Json::array();
  for (int index = 0; index < simulated::device_count; ++index) {
    devices.push_back({{"name", "a simulated GPU"},
                       {"uuid", std::to_string(index)},
                       {"capability", 80},
                       {"memory_bytes", device().capacity}});
  }
  return devices;
}

std::string driver_fault() {
  return "";
}

c10::Device open(int index) {
  if (index >= simulated::device_count) throw InputError(fmt::format("GPU {} is not there", index));
  const c10::Device opened(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
  c10::impl::VirtualGuardImpl(c10::kCUDA).setDevice(opened);
  return opened;
}

bool has_bf16(c10::Device) {
  return true;
}

Memory memory(c10::Device) {
  const simulated::Device& gpu = device();
  return {gpu.allocated, gpu.peak, gpu.capacity - gpu.allocated, gpu.capacity};
}

ForbidSyncGuard::ForbidSyncGuard() : previous_mode_(std::exchange(device().forbids_waits, true) ? 1 : 0) {}

ForbidSyncGuard::~ForbidSyncGuard() {
  device().forbids_waits = previous_mode_ == 1;
}

std::unique_ptr<Recorder> recorder(c10::Device) {
  return std::make_unique<SimulatedRecorder>();
}

bool is_recording() {
  return device().capture != nullptr;
}

std::unique_ptr<ProcessGroup> nccl_process_group(Link& link, int member, int size, c10::Device) {
  return std::make_unique<SimulatedProcessGroup>(link, member, size);
}

void sum_over_devices(const std::vector<at::Tensor>& tensors) {
  const at::Tensor sum = at::zeros_like(on_host(tensors.front()));
  for (const at::Tensor& tensor : tensors) sum.add_(on_host(tensor));
  for (const at::Tensor& tensor : tensors) on_host(tensor).copy_(sum);
}

NormOutputs norm_forward(const NormInputs& inputs, const RunningAverages& running) {
  const at::Tensor x = as_rows(inputs.x, inputs);
  NormOutputs outputs{at::empty_like(inputs.x),
                      at::empty({x.size(0), 2, x.size(2)}, inputs.weight.options())};
  const RunningAverages averages{on_host(running.mean), on_host(running.variance), on_host(running.batches),
                                 running.momentum};
  simulated::launch([x, averages, residual = as_rows(inputs.residual, inputs),
                     weight = on_host(inputs.weight), bias = on_host(inputs.bias), relu = inputs.relu,
                     epsilon = inputs.epsilon, y = as_rows(outputs.y, inputs),
                     statistics = on_host(outputs.statistics)] {
    const auto [variance, mean] = at::var_mean(x.to(at::kFloat), 1, /*unbiased=*/false, /*keepdim=*/true);
    const at::Tensor inverse = (variance + (device().fault == "norm" ? 0.1 : epsilon)).rsqrt();
    statistics.copy_(at::cat({mean, inverse}, 1));
    y.copy_((x - mean) * (inverse * weight) + bias);
    if (residual.defined()) y.add_(residual);
    if (relu) y.relu_();
    if (!averages.mean.defined()) return;
    averages.mean.lerp_(mean.flatten(), averages.momentum);
    averages.variance.lerp_(variance.flatten() * x.size(1) / (x.size(1) - 1), averages.momentum);
    if (averages.batches.defined()) averages.batches.add_(1);
  });
  return outputs;
}

NormGradients norm_backward(const NormInputs& inputs, const NormOutputs& outputs, const at::Tensor& gradient,
                            const at::Tensor& weight_gradient, const at::Tensor& bias_gradient) {
  NormGradients gradients{at::empty_like(inputs.x), at::empty_like(inputs.x)};
  simulated::launch([x = as_rows(inputs.x, inputs), weight = on_host(inputs.weight),
                     bias = on_host(inputs.bias), relu = inputs.relu,
                     y = as_rows(inputs.residual.defined() ? outputs.y : at::Tensor(), inputs),
                     statistics = on_host(outputs.statistics), dy = as_rows(gradient, inputs),
                     dx = as_rows(gradients.x, inputs), before_relu = as_rows(gradients.residual, inputs),
                     dweight = on_host(weight_gradient), dbias = on_host(bias_gradient)] {
    const at::Tensor inverse = statistics.narrow(1, 1, 1);
    const at::Tensor deviations = x - statistics.narrow(1, 0, 1);
    const at::Tensor activations = y.defined() ? y : (deviations * (inverse * weight) + bias).to(x.dtype());
    const at::Tensor slopes =
        before_relu.copy_(relu ? dy.masked_fill(activations <= 0, 0) : dy).to(at::kFloat);
    const at::Tensor standard = deviations * inverse;
    dx.copy_(inverse * weight *
             (slopes - slopes.mean(1, true) - standard * (slopes * standard).mean(1, true)));
    if (dweight.defined()) dweight.add_((slopes * standard).flatten(0, 1).sum(0));
    if (dbias.defined()) dbias.add_(slopes.flatten(0, 1).sum(0));
  });
  if (!inputs.residual.defined()) gradients.residual.reset();
  return gradients;
}

}  // namespace cleanfold::trainers::gpu
