// A fault of each kind that the simulated device is there to catch.

#include <ATen/ATen.h>

#include "tests/simulated_gpu/device.hpp"
#include "tests/support/fixtures.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

at::Tensor counting(c10::Device device = gpu::open(0)) {
  return at::arange(3, at::device(device).dtype(at::kFloat));
}

TEST(SimulatedGpu, RefusesMixedDevices) {
  const at::Tensor values = counting();
  EXPECT_THAT(values_of(values * at::full({}, 2.0F)), ElementsAre(0, 2, 4));
  for (const at::Tensor& other : {counting(c10::kCPU), counting(gpu::open(1))}) {
    EXPECT_THAT(test::error_from([&] { values.add(other); }), HasSubstr("same device"));
    EXPECT_THAT(test::error_from([&] { values.dot(other); }), HasSubstr("same device"));
  }
}

TEST(SimulatedGpu, KeepsItsMemoryFromTheHost) {
  EXPECT_DEATH(fmt::print("{}", *counting().const_data_ptr<float>()), "");
}

TEST(SimulatedGpu, FinishesACopyOnlyWhenItIsWaitedFor) {
  const at::Tensor early = at::zeros({3}).pin_memory().copy_(counting(), /*non_blocking=*/true);
  EXPECT_TRUE(early.isnan().all().item<bool>());
  EXPECT_THAT(read_back({counting()}), ElementsAre(0, 1, 2));
  EXPECT_THAT(values_of(early), ElementsAre(0, 1, 2));
}

TEST(SimulatedGpu, NoticesPinnedMemoryThatIsUsedAgainTooSoon) {
  const at::Tensor pinned = at::zeros({3}).pin_memory();
  const at::Tensor sent = send(pinned, gpu::open(0));
  pinned.fill_(1);
  EXPECT_THAT(test::error_from([&] { values_of(sent); }), HasSubstr("changed pinned memory"));
}

TEST(SimulatedGpu, RunsOutOfMemory) {
  try {
    at::empty({simulated::device().capacity + 1}, at::device(gpu::open(0)).dtype(at::kByte));
    ADD_FAILURE() << "it had room";
  } catch (const c10::Error& error) {
    EXPECT_TRUE(is_out_of_memory(error));
  }
}

TEST(SimulatedGpu, CountsAWaitOnlyIfTheDeviceIsLeftIdle) {
  const simulated::Counts before = simulated::device().counts;
  const Download first(counting());
  const Download second(counting());
  first.values();
  EXPECT_EQ(simulated::device().counts.waits, before.waits);
  second.values();
  EXPECT_EQ(simulated::device().counts.waits, before.waits + 1);
  EXPECT_EQ(simulated::device().counts.launches, before.launches + 4);
  EXPECT_EQ(simulated::device().counts.bytes_down, before.bytes_down + 24);
}

TEST(SimulatedGpu, ReplaysByAddressWithFrozenNumbers) {
  at::Tensor input = counting();
  const at::Tensor sum = at::zeros_like(input);
  double factor = 2;
  const auto graph = gpu::recorder(input.device());
  graph->record([&] { sum.add_(input * factor); });
  EXPECT_THAT(values_of(sum), ElementsAre(0, 0, 0));
  factor = 100;
  input.add_(1);
  graph->replay();
  EXPECT_THAT(values_of(sum), ElementsAre(2, 4, 6)) << "and not times " << factor;
  input = counting();
  EXPECT_THAT(test::error_from([&] { graph->replay(); }), HasSubstr("has been freed"));
  EXPECT_THAT(test::error_from([&] { graph->record([&] { sum.sum().item<float>(); }); }),
              HasSubstr("synchronizing"));
}

TEST(SimulatedGpu, HasAGeneratorOfItsOwn) {
  const c10::Device device = gpu::open(0);
  seed_generators(device, 1);
  const at::Tensor first = at::rand({3}, device);
  EXPECT_FALSE(cpu_generator_has_moved());
  EXPECT_FALSE(first.equal(at::rand({3}, device)));
  seed_generators(device, 1);
  EXPECT_TRUE(first.equal(at::rand({3}, device)));
}

}  // namespace
}  // namespace cleanfold::test
