#include "trainers/device/backend.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/autocast_mode.h>
#include <ATen/core/grad_mode.h>
#include <c10/util/Logging.h>
#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/version.h>

#include <cstdlib>

#include "trainers/device/gpu.hpp"

namespace cleanfold::trainers {
namespace {

void allow_tf32(bool allowed) {
  at::globalContext().setAllowTF32CuDNN(allowed);
  at::globalContext().setAllowTF32CuBLAS(allowed);
}

}  // namespace

NoTf32Guard::NoTf32Guard() : had_tf32_(at::globalContext().allowTF32CuDNN()) {
  allow_tf32(false);
}

NoTf32Guard::~NoTf32Guard() {
  allow_tf32(had_tf32_);
}

c10::Device open_backend(const settings::Settings& settings, const std::string& device, int gpu_index) {
  at::set_num_threads(settings.run.threads.value_or(1));
  // The JIT optimiser fuses operators after a few calls. That would make a result depend on when a fold was
  // resumed, and hide operators from a replay.
  torch::jit::setGraphExecutorOptimize(false);

  const settings::Settings::Cuda& cuda = settings.cuda;
  const bool on_gpu = device == "cuda";
  at::Context& context = at::globalContext();
  // Bags differ in size, and cuDNN would repeat its trials for each new one.
  context.setBenchmarkCuDNN(on_gpu && cuda.cudnn_benchmark && !cuda.deterministic && !settings.data.bags);
  context.setDeterministicCuDNN(on_gpu && cuda.deterministic);
  context.setDeterministicAlgorithms(on_gpu && cuda.deterministic, /*warn_only=*/false);
  allow_tf32(on_gpu && cuda.tf32);
  if (!on_gpu) return c10::kCPU;
  if (cuda.deterministic) ::setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", /*replace=*/0);
  return gpu::open(gpu_index);
}

Json backend_state(c10::Device device) {
  const at::Context& context = at::globalContext();
  const gpu::Memory memory = device.is_cuda() ? gpu::memory(device) : gpu::Memory();
  return {{"device", device.str()},
          {"threads", at::get_num_threads()},
          {"default_dtype", at::toString(c10::get_default_dtype_as_scalartype())},
          {"grad_mode", at::GradMode::is_enabled()},
          {"autocast", at::autocast::is_autocast_enabled(device.type())},
          {"anomaly_mode", torch::autograd::AnomalyMode::is_enabled()},
          {"deterministic_algorithms", context.deterministicAlgorithms()},
          {"onednn", context.userEnabledMkldnn()},
          {"cudnn",
           {{"enabled", context.userEnabledCuDNN()},
            {"benchmark", context.benchmarkCuDNN()},
            {"deterministic", context.deterministicCuDNN()},
            {"tf32", context.allowTF32CuDNN()}}},
          {"device_memory_allocated_bytes", memory.allocated},
          {"device_memory_in_use_bytes", memory.total - memory.free}};
}

Json library_versions() {
  Json versions = {{"libtorch", TORCH_VERSION}, {"cpu_instructions", at::get_cpu_capability()}};
  versions.update(gpu::versions());
  return versions;
}

void seed_generators(c10::Device device, std::uint64_t seed) {
  const auto restart = [&](c10::Device where) {
    at::Generator generator = at::globalContext().defaultGenerator(where);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  };
  restart(c10::kCPU);
  if (device.is_cuda() && !gpu::is_recording()) restart(device);  // a CUDA graph is seeded per replay
}

bool cpu_generator_has_moved() {
  const at::Generator& generator = at::detail::getDefaultCPUGenerator();
  return !generator.get_state().equal(at::detail::createCPUGenerator(generator.current_seed()).get_state());
}

}  // namespace cleanfold::trainers
