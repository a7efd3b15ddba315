#include "checkpoints/safetensors.hpp"

#include <ATen/ATen.h>

#include <thread>

#include "base/hash.hpp"
#include "base/problems.hpp"
#include "base/random.hpp"
#include "checkpoints/store.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

TensorFile example() {
  return {{{"matrix", at::arange(12, at::kFloat).view({3, 4}).t()},
           {"half", at::ones({3}, at::kHalf)},
           {"count", at::full({}, 7, at::kLong)},
           {"empty", at::empty({0, 2})}},
          {{"note", "é"}}};
}

TEST(Safetensors, ReadsBackWhatWasWrittenWhateverTheStrides) {
  const test::Scratch folder;
  TensorFile content = example();
  EncodedTensors(content).write(folder / "a");
  const TensorFile back = read_safetensors(folder / "a");
  EXPECT_EQ(back.metadata, content.metadata);
  for (const auto& [name, tensor] : content.tensors) EXPECT_TRUE(back.tensors.at(name).equal(tensor)) << name;
  EXPECT_EQ(EncodedTensors(back).hash(), EncodedTensors(content).hash());
}

TEST(Safetensors, ChannelsLastFiltersGiveTheBytesOfContiguousOnes) {
  const test::Scratch folder;
  for (const at::Tensor& filters :
       {at::arange(70 * 130 * 9, at::kFloat).view({70, 130, 3, 3}).contiguous(at::MemoryFormat::ChannelsLast),
        at::arange(2 * 2500 * 27, at::kFloat)
            .view({2, 2500, 3, 3, 3})
            .contiguous(at::MemoryFormat::ChannelsLast3d)}) {
    Hasher hasher;
    EncodedTensors({{{"w", filters}}}).write(folder / "a", {}, Durability::synced, &hasher);
    const std::string hash = hasher.hex();
    EXPECT_EQ(hash, EncodedTensors({{{"w", filters.contiguous()}}}).hash());
    EXPECT_EQ(hash, hash_bytes(read_file(folder / "a")));
    EXPECT_TRUE(map_safetensors(folder / "a").tensors.at("w").equal(filters));
  }
}

TEST(Safetensors, ADamagedFileIsReadOrRefusedWithAnInputError) {
  const test::Scratch folder;
  EncodedTensors(example()).write(folder / "a");
  const std::string whole = read_file(folder / "a");
  Random random(5);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = whole;
    constexpr std::string_view likely = "0123456789-e.,[]{}\"\xff";
    bytes[random.below(bytes.size())] = likely[random.below(likely.size())];
    if (trial % 4 == 0) bytes.resize(random.below(bytes.size()));
    try {
      read_safetensors(folder.write("b", bytes));
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(CheckpointStore, KeepsTheLastGoodOneWhileItReplacesADamagedOne) {
  const test::Scratch folder;
  const auto store = [&] { return CheckpointStore(folder / "checkpoint", folder.path()); };
  const auto newest = [&] {
    return std::ranges::max(std::vector<fs::path>(fs::directory_iterator(folder / "checkpoint"), {}));
  };
  CheckpointStore first = store();
  for (const int step : {1, 2, 3}) first.save({{{"step", step}}, example().tensors});
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "checkpoint"), {}), 2);

  for (int round = 0; round < 2; ++round) {
    fs::resize_file(newest(), 50);
    CheckpointStore next = store();
    std::vector<std::string> damaged;
    EXPECT_EQ(next.load(damaged)->values.at("step"), 2);
    EXPECT_EQ(damaged.size(), 1);
    next.save({{{"step", 4}}});
  }
}

TEST(CheckpointStore, SavesInTheBackgroundInOrderAndReportsAFailure) {
  const test::Scratch folder;
  fs::create_directory(folder / "staging");
  CheckpointStore store(folder / "checkpoint", folder / "staging");
  for (const int step : {1, 2, 3}) store.start_saving({{{"step", step}}, example().tensors});
  store.save({{{"step", 4}}});
  EXPECT_FALSE(store.is_saving());

  fs::remove(folder / "staging");
  store.start_saving({{{"step", 5}}});
  const auto poll = [&] {
    while (store.is_saving()) std::this_thread::yield();
  };
  EXPECT_THAT(test::error_from(poll), testing::HasSubstr("cannot write"));
  std::vector<std::string> damaged;
  EXPECT_EQ(store.load(damaged)->values.at("step"), 4);
}

}  // namespace
}  // namespace cleanfold::test
