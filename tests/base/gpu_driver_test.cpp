#include "base/gpu_driver.hpp"

#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

const NvidiaHost gpu_node{.card = true, .kernel_module = true, .device_files = true};

TEST(GpuDriver, IsBrokenWhereACardCannotBeUsed) {
  EXPECT_TRUE(is_driver_broken(CudaStatus::other_error, gpu_node)) << "too old, or half updated";
  EXPECT_TRUE(is_driver_broken(CudaStatus::other_error, {.device_files = true})) << "under WSL";
  EXPECT_TRUE(is_driver_broken(CudaStatus::no_device, {.card = true})) << "after an update of the kernel";
  EXPECT_TRUE(is_driver_broken(CudaStatus::no_driver, gpu_node)) << "in a container without libcuda";
}

TEST(GpuDriver, IsNotBrokenWhereNoCardIsOnOffer) {
  EXPECT_FALSE(is_driver_broken(CudaStatus::ok, gpu_node));
  EXPECT_FALSE(is_driver_broken(CudaStatus::no_device, gpu_node)) << "a control group hides the cards";
  EXPECT_FALSE(is_driver_broken(CudaStatus::no_driver, {.card = true})) << "no driver was ever installed";
  NvidiaHost hidden = gpu_node;
  for (const CudaStatus status : {CudaStatus::no_device, CudaStatus::no_driver, CudaStatus::other_error}) {
    EXPECT_FALSE(is_driver_broken(status, {})) << "a login node";
    for (const char* none : {"", "-1", "NoDevFiles"}) {
      hidden.visible_devices = none;
      EXPECT_FALSE(is_driver_broken(status, hidden)) << none;
    }
  }
  hidden.visible_devices = "0";
  EXPECT_TRUE(is_driver_broken(CudaStatus::other_error, hidden));
}

TEST(GpuDriver, TellsMigSlicesFromWholeCards) {
  EXPECT_THAT(NvidiaHost{.visible_devices = "MIG-a1,MIG-b2"}.mig_slices(),
              testing::ElementsAre("MIG-a1", "MIG-b2"));
  EXPECT_THAT(NvidiaHost().mig_slices(), testing::IsEmpty());
  for (const char* cards : {"", "0,1", "GPU-a1", "0,MIG-b2"})
    EXPECT_THAT(NvidiaHost{.visible_devices = cards}.mig_slices(), testing::IsEmpty()) << cards;
}

TEST(GpuDriver, FindsCardsOnTheBus) {
  const test::Scratch root;
  const auto plug_in = [&](const std::string& slot, const char* vendor, const char* kind) {
    root.write("sys/bus/pci/devices/" + slot + "/vendor", vendor);
    root.write("sys/bus/pci/devices/" + slot + "/class", kind);
    return NvidiaHost::here(root.path());
  };
  EXPECT_FALSE(NvidiaHost::here(root.path()).card);
  EXPECT_FALSE(plug_in("other-maker", "0x8086\n", "0x030000\n").card);
  EXPECT_FALSE(plug_in("bridge", "0x10de\n", "0x068000\n").card);
  const NvidiaHost bare = plug_in("card", "0x10de\n", "0x030200\n");
  EXPECT_TRUE(bare.card && !bare.kernel_module && !bare.device_files);
  root.write("proc/driver/nvidia/version", "");
  root.write("dev/nvidiactl", "");
  const NvidiaHost installed = NvidiaHost::here(root.path());
  EXPECT_TRUE(installed.kernel_module && installed.device_files);
}

}  // namespace
}  // namespace cleanfold::test
