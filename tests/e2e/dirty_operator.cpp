#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>
#include <torch/csrc/autograd/anomaly_mode.h>
#include <torch/library.h>

#include <cfenv>
#include <cstdlib>

namespace {

// Changes every process-wide state in reach, and puts nothing back.
at::Tensor dirty(const at::Tensor& x) {
  at::Context& context = at::globalContext();
  context.setBenchmarkCuDNN(true);
  context.setDeterministicCuDNN(true);
  context.setAllowTF32CuDNN(true);
  context.setUserEnabledCuDNN(false);
  context.setUserEnabledMkldnn(false);
  context.setDeterministicAlgorithms(true, /*warn_only=*/true);
  at::Context::setFlushDenormal(true);
  at::set_num_threads(2);
  at::manual_seed(12345);
  at::autocast::set_autocast_cache_enabled(false);
  c10::set_default_dtype(caffe2::TypeMeta::Make<double>());
  torch::autograd::AnomalyMode::set_enabled(true);
  std::fesetround(FE_UPWARD);
  std::srand(1);  // NOLINT(bugprone-random-generator-seed)
  ::setenv("ONEDNN_MAX_CPU_ISA", "SSE41", 1);
  return x.clone();
}

}  // namespace

TORCH_LIBRARY(test, library) {  // NOLINT
  library.def("dirty", &dirty);
}
