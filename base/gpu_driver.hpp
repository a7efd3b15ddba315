#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cleanfold {

/// The signs of NVIDIA GPUs that can be seen on a machine without calling CUDA.
struct NvidiaHost {
  bool card = false;                           // on the PCI bus
  bool kernel_module = false;                  // the driver's module is loaded
  bool device_files = false;                   // /dev/nvidiactl, or WSL's /dev/dxg
  std::optional<std::string> visible_devices;  // CUDA_VISIBLE_DEVICES

  /// The entries of visible_devices, if they are all MIG slices.
  std::vector<std::string> mig_slices() const;

  /// Reads /sys, /proc and /dev under `root`.
  static NvidiaHost here(const std::filesystem::path& root = "/");
};

/// The result of cudaGetDeviceCount().
enum class CudaStatus { ok, no_device, no_driver, other_error };

/// Whether this process should have a GPU, but CUDA cannot use it. False on a login node, in a container
/// without a GPU, and where SLURM or CUDA_VISIBLE_DEVICES hides the GPUs.
bool is_driver_broken(CudaStatus status, const NvidiaHost& host);

}  // namespace cleanfold
