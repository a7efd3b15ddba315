#include "base/problems.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/gpu_norm.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {

ProfilerRange::ProfilerRange(const char*) {}
ProfilerRange::~ProfilerRange() = default;

}  // namespace cleanfold::trainers

namespace cleanfold::trainers::gpu {
namespace {

[[noreturn]] void refuse() {
  throw InputError("this cleanfold was built without CUDA; build it with ./dev build --cuda, or use the CPU");
}

}  // namespace

Json versions() {
  return Json::object();
}

Json list() {
  return Json::array();
}

std::string driver_fault() {
  return "";
}

c10::Device open(int) {
  refuse();
}

bool has_bf16(c10::Device) {
  refuse();
}

Memory memory(c10::Device) {
  refuse();
}

ForbidSyncGuard::ForbidSyncGuard() = default;
ForbidSyncGuard::~ForbidSyncGuard() = default;

std::unique_ptr<Recorder> recorder(c10::Device) {
  refuse();
}

bool is_recording() {
  return false;
}

std::unique_ptr<ProcessGroup> nccl_process_group(Link&, int, int, c10::Device) {
  refuse();
}

void sum_over_devices(const std::vector<at::Tensor>&) {
  refuse();
}

NormOutputs norm_forward(const NormInputs&, const RunningAverages&) {
  refuse();
}

NormGradients norm_backward(const NormInputs&, const NormOutputs&, const at::Tensor&, const at::Tensor&,
                            const at::Tensor&) {
  refuse();
}

}  // namespace cleanfold::trainers::gpu
