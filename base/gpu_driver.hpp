#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cleanfold {

/// What a machine shows of NVIDIA's GPUs without CUDA.
struct NvidiaHost {
  bool card = false;                           // on the PCI bus
  bool kernel_module = false;                  // is loaded
  bool device_files = false;                   // /dev/nvidiactl, or WSL's /dev/dxg
  std::optional<std::string> visible_devices;  // CUDA_VISIBLE_DEVICES

  /// The entries of visible_devices, if they are all MIG slices.
  std::vector<std::string> mig_slices() const;

  /// Reads /sys, /proc and /dev under `root`.
  static NvidiaHost here(const std::filesystem::path& root = "/");
};

/// What cudaGetDeviceCount() answered.
enum class CudaStatus { ok, no_device, no_driver, other_error };

/// Whether the machine has a GPU for this process that CUDA cannot use. That is not so on a login node or in
/// a container without a card, nor where SLURM or CUDA_VISIBLE_DEVICES hides the cards.
bool is_driver_broken(CudaStatus status, const NvidiaHost& host);

}  // namespace cleanfold
