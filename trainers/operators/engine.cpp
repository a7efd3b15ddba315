#include "trainers/operators/engine.hpp"

#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>
#include <torch/csrc/stable/c/shim.h>

#include "trainers/kernels/kernels.hpp"

namespace cleanfold::trainers {
namespace {

// Not at::parallel_for, which is a template that runs on one thread unless its caller is built with the same
// OpenMP as LibTorch.
void spread(kernels::Index count, const kernels::Engine::Work& work) {
  const auto call = [](std::int64_t begin, std::int64_t end, void* context) {
    (*static_cast<const kernels::Engine::Work*>(context))(begin, end);
  };
  const auto status = torch_parallel_for(0, count, 1, call, const_cast<kernels::Engine::Work*>(&work));
  if (status != AOTI_TORCH_SUCCESS) throw std::bad_alloc();  // kernels fail only for lack of memory
}

}  // namespace

kernels::Engine engine_for(const settings::Settings& settings) {
  const std::vector<const kernels::Kernels*> available = kernels::available();
  if (available.empty() || settings.cpu.kernels != "auto") return {};
  return {available.front(), at::get_num_threads(), &spread};
}

bool suits(const kernels::Engine& engine, const at::Tensor& tensor) {
  return engine.kernels != nullptr && tensor.is_cpu() && tensor.scalar_type() == at::kFloat &&
         tensor.numel() > 0 && !at::autocast::is_autocast_enabled(at::kCPU);
}

}  // namespace cleanfold::trainers
