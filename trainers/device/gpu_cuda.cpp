#include <ATen/ATen.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nccl.h>
#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <fstream>
#include <regex>

#include "base/gpu_driver.hpp"
#include "base/problems.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {

ProfilerRange::ProfilerRange(const char* name) {
  nvtxRangePushA(name);
}

ProfilerRange::~ProfilerRange() {
  nvtxRangePop();
}

}  // namespace cleanfold::trainers

namespace cleanfold::trainers::gpu {
namespace {

void check(ncclResult_t result, const char* call) {
  if (result == ncclSuccess) return;
  throw std::runtime_error(fmt::format("{} failed: {}; run with NCCL_DEBUG=WARN for the reason", call,
                                       ncclGetErrorString(result)));
}

cudaDeviceProp properties(int index) {
  cudaDeviceProp found{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&found, index));
  return found;
}

Json kernel_driver() {
  std::string line;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), line);
  std::smatch match;
  return std::regex_search(line, match, std::regex(R"(\d{3,}\.[\d.]+)")) ? Json(match.str()) : Json();
}

class NcclProcessGroup final : public ProcessGroup {
 public:
  NcclProcessGroup(Link& link, int member, int size, c10::Device device)
      : ProcessGroup(member, size, /*is_distributed=*/true), device_(device) {
    // If SLURM's cgroups show each task only one GPU, NCCL tries to map a peer's memory and fails.
    if (size > 1 && c10::cuda::device_count() == 1) ::setenv("NCCL_P2P_DISABLE", "1", /*replace=*/0);
    ncclUniqueId id{};
    if (leads()) {
      check(ncclGetUniqueId(&id), "ncclGetUniqueId");
      for (int other = 1; other < size; ++other) link.send_to(other, {id.internal, sizeof id.internal});
    } else {
      std::memcpy(id.internal, link.receive_from(0).data(), sizeof id.internal);
    }
    check(ncclCommInitRank(&communicator_, size, id, member), "ncclCommInitRank");
  }

  // Unlike ncclCommDestroy, this does not wait for a member that has died.
  ~NcclProcessGroup() override { ncclCommAbort(communicator_); }

  void all_reduce(const at::Tensor& values) override {
    // Runs on the compute stream, so the all-reduce is ordered with the work before and after it.
    const at::Tensor buffer = values.to(device_);
    all_reduce(buffer, c10::cuda::getCurrentCUDAStream(device_.index()));
    if (!buffer.is_same(values)) values.copy_(buffer);
  }

  void start_all_reduce(const at::Tensor& values) override {
    order_streams(c10::cuda::getCurrentCUDAStream(device_.index()), side_stream_);
    all_reduce(values, side_stream_);
  }

  void finish_all_reduces() override {
    order_streams(side_stream_, c10::cuda::getCurrentCUDAStream(device_.index()));
  }

 private:
  static void order_streams(c10::Stream first, c10::Stream then) {
    c10::Event done(c10::kCUDA);
    done.record(first);
    done.block(then);
  }

  void all_reduce(const at::Tensor& values, c10::cuda::CUDAStream stream) {
    check(ncclAllReduce(values.data_ptr(), values.data_ptr(), values.numel(),
                        values.scalar_type() == at::kDouble ? ncclDouble : ncclFloat, ncclSum, communicator_,
                        stream),
          "ncclAllReduce");
  }

  c10::Device device_;
  c10::cuda::CUDAStream side_stream_ = c10::cuda::getStreamFromPool(/*isHighPriority=*/true, device_.index());
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

Json versions() {
  int nccl = 0;
  check(ncclGetVersion(&nccl), "ncclGetVersion");
  const auto& hooks = at::detail::getCUDAHooks();
  return {{"cuda", fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10)},
          {"cudnn", hooks.hasCuDNN() ? Json(std::to_string(hooks.versionCuDNN())) : Json()},
          {"nccl", fmt::format("{}.{}.{}", nccl / 10000, nccl / 100 % 100, nccl % 100)},
          {"driver", kernel_driver()}};
}

Json list() {
  Json devices = Json::array();
  for (int index = 0; index < c10::cuda::device_count(); ++index) {
    const cudaDeviceProp found = properties(index);
    const std::vector<unsigned char> uuid(std::begin(found.uuid.bytes), std::end(found.uuid.bytes));
    int mode = cudaComputeModeDefault;
    C10_CUDA_CHECK(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, index));
    devices.push_back({{"name", std::string(found.name)},
                       {"uuid", fmt::format("{:02x}", fmt::join(uuid, ""))},
                       {"capability", found.major * 10 + found.minor},
                       {"exclusive", mode == cudaComputeModeExclusiveProcess},
                       {"memory_bytes", found.totalGlobalMem}});
  }
  // A process sees only the first MIG slice. The other slices are assumed to have the same properties.
  const std::vector<std::string> slices = NvidiaHost::here().mig_slices();
  if (slices.empty() || devices.empty()) return devices;
  Json all(slices.size(), devices.front());
  for (std::size_t i = 0; i < slices.size(); ++i) all[i]["uuid"] = slices[i];
  return all;
}

// c10::cuda::device_count() turns every error into a warning and no devices.
std::string driver_fault() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  int driver = 0;  // stays 0 if no driver is installed
  static_cast<void>(cudaDriverGetVersion(&driver));
  static_cast<void>(cudaGetLastError());  // clears the error for the next check
  const bool absent = error == cudaErrorStubLibrary || (error == cudaErrorInsufficientDriver && driver == 0);
  const CudaStatus status = error == cudaSuccess         ? CudaStatus::ok
                            : error == cudaErrorNoDevice ? CudaStatus::no_device
                            : absent                     ? CudaStatus::no_driver
                                                         : CudaStatus::other_error;
  if (!is_driver_broken(status, NvidiaHost::here())) return "";
  return fmt::format("{}: {}", cudaGetErrorName(error), cudaGetErrorString(error));
}

c10::Device open(int index) {
  if (const auto slices = NvidiaHost::here().mig_slices(); index < std::ssize(slices))
    ::setenv("CUDA_VISIBLE_DEVICES", slices[std::exchange(index, 0)].c_str(), /*replace=*/1);
  const int count = static_cast<unsigned char>(c10::cuda::device_count());
  if (index >= count) {
    throw InputError(
        fmt::format("GPU {} is not there: this process sees {}; check nvidia-smi and CUDA_VISIBLE_DEVICES",
                    index, count));
  }
  const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
  c10::cuda::set_device(device.index());
  at::globalContext().lazyInitDevice(c10::kCUDA);
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool(false, device.index()));
  return device;
}

bool has_bf16(c10::Device device) {
  return properties(device.index()).major >= 8;
}

Memory memory(c10::Device device) {
  const auto tensors = c10::cuda::CUDACachingAllocator::getDeviceStats(device.index()).allocated_bytes[0];
  std::size_t free = 0;
  std::size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return {tensors.current, tensors.peak, static_cast<std::int64_t>(free), static_cast<std::int64_t>(total)};
}

std::unique_ptr<ProcessGroup> nccl_process_group(Link& link, int member, int size, c10::Device device) {
  return std::make_unique<NcclProcessGroup>(link, member, size, device);
}

void sum_over_devices(const std::vector<at::Tensor>& tensors) {
  std::vector<int> indices;
  for (const at::Tensor& tensor : tensors) indices.push_back(static_cast<int>(tensor.get_device()));
  std::vector<ncclComm_t> communicators(tensors.size());
  check(ncclCommInitAll(communicators.data(), static_cast<int>(indices.size()), indices.data()),
        "ncclCommInitAll");
  const auto stream_of = [&](std::size_t i) {
    return c10::cuda::getCurrentCUDAStream(tensors[i].get_device());
  };
  check(ncclGroupStart(), "ncclGroupStart");
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    check(ncclAllReduce(tensors[i].data_ptr(), tensors[i].data_ptr(), tensors[i].numel(), ncclFloat, ncclSum,
                        communicators[i], stream_of(i)),
          "ncclAllReduce");
  }
  check(ncclGroupEnd(), "ncclGroupEnd");
  for (std::size_t i = 0; i < tensors.size(); ++i) stream_of(i).synchronize();
  for (ncclComm_t communicator : communicators) ncclCommDestroy(communicator);
}

}  // namespace cleanfold::trainers::gpu
