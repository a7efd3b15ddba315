#include "base/gpu_driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"

namespace cleanfold {
namespace {

std::string first_word(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

}  // namespace

NvidiaHost NvidiaHost::here(const fs::path& root) {
  std::error_code unreadable;
  const auto exists = [&](const char* file) { return fs::exists(root / file, unreadable); };
  NvidiaHost host{.kernel_module = exists("proc/driver/nvidia/version"),
                  .device_files = exists("dev/nvidiactl") || exists("dev/dxg")};
  for (const auto& device : fs::directory_iterator(root / "sys/bus/pci/devices", unreadable)) {
    // PCI class 3 is display controllers. This excludes NVIDIA's bridges and sound chips.
    host.card |= first_word(device.path() / "vendor") == "0x10de" &&
                 first_word(device.path() / "class").starts_with("0x03");
  }
  // Empty is not the same as unset here.
  if (const char* devices = std::getenv("CUDA_VISIBLE_DEVICES")) host.visible_devices = devices;
  return host;
}

std::vector<std::string> NvidiaHost::mig_slices() const {
  std::vector<std::string> entries = split(visible_devices.value_or(""), ',');
  if (!std::ranges::all_of(entries, [](const std::string& entry) { return entry.starts_with("MIG-"); }))
    return {};
  return entries;
}

bool is_driver_broken(CudaStatus status, const NvidiaHost& host) {
  // SLURM sets "NoDevFiles" for a job without GPUs.
  for (const char* none : {"", "-1", "NoDevFiles"}) {
    if (host.visible_devices == none) return false;
  }
  switch (status) {
    case CudaStatus::ok:
      return false;
    // CUDA also reports no device when the driver's kernel module is missing, as after a kernel update.
    case CudaStatus::no_device:
      return host.card && !host.kernel_module;
    case CudaStatus::no_driver:
      return host.card && host.device_files;
    case CudaStatus::other_error:
      return host.card || host.device_files;
  }
  return false;
}

}  // namespace cleanfold
