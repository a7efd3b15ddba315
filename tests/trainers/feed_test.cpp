#include <ATen/ATen.h>

#include <atomic>
#include <future>

#include "base/machine.hpp"
#include "datasets/cache/format.hpp"
#include "settings/schema.hpp"
#include "tests/support/fixtures.hpp"
#include "trainers/feed/inputs.hpp"
#include "trainers/feed/shared_work.hpp"

namespace cleanfold::test {
namespace {

SampleCache cache_of(const test::Scratch& folder, const at::Tensor& samples, ElementType type) {
  CacheHeader header{.rows = static_cast<std::uint64_t>(samples.size(0)),
                     .type = static_cast<std::uint64_t>(type),
                     .rank = static_cast<std::uint64_t>(samples.dim() - 1)};
  std::ranges::copy(samples.sizes().slice(1), header.shape.begin());
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.resize(header.data_offset());
  bytes.append(static_cast<const char*>(samples.const_data_ptr()), samples.nbytes());
  return SampleCache(folder.write("cache", bytes));
}

// Resident samples go through LibTorch's operators, as on a GPU, and the others through cleanfold's loops.
at::Tensor same_both_ways(const Reader& reader, const Scaling& scaling, bool channels_last) {
  const std::vector rows = {4, 0, 3, 4};
  Inputs inputs(reader, scaling, c10::kCPU, channels_last);
  at::Tensor gathered = inputs.prepare(inputs.read(rows));
  EXPECT_FALSE(inputs.keep_on_device(4));
  EXPECT_TRUE(inputs.keep_on_device(1 << 20));
  for (int round = 0; round < 2; ++round) EXPECT_TRUE(inputs.prepare(inputs.read(rows)).equal(gathered));
  return gathered;
}

TEST(Inputs, ImagesAreTheSameInEitherOrderAndFromEitherPlace) {
  for (const auto& [type, scalars] : {std::pair(ElementType::uint8, at::kByte),
                                      {ElementType::int16, at::kShort},
                                      {ElementType::uint16, at::kUInt16},
                                      {ElementType::float32, at::kFloat}}) {
    const test::Scratch folder;
    const at::Tensor samples = (at::arange(5 * 3 * 14) * 7919 % 65521).to(scalars).view({5, 3, 2, 7});
    const SampleCache cache = cache_of(folder, samples, type);
    const Reader reader(cache, {}, {});
    EXPECT_TRUE(same_both_ways(reader, {}, false)[1].equal(samples[0].to(at::kFloat)));
    const Scaling scaling{false, {0.1, 77.7, -3}, {0.3, 51.3, 7}};
    const at::Tensor interleaved = same_both_ways(reader, scaling, true);
    EXPECT_TRUE(interleaved.is_contiguous(at::MemoryFormat::ChannelsLast));
    EXPECT_TRUE(interleaved.equal(same_both_ways(reader, scaling, false)));
    EXPECT_TRUE(
        same_both_ways(reader, {.clip = {20, 200}}, true)[1].equal(samples[0].to(at::kFloat).clamp(20, 200)));
    same_both_ways(reader, {.per_sample = true}, true);
  }
}

TEST(Inputs, ATablesEmptyCellsAndTextAreCodedTheSameFromEitherPlace) {
  const test::Scratch folder;
  const std::vector<float> cells = {NAN, 1, 2, 0, 3, 1, 5, NAN, 0.7F, 0};
  const SampleCache cache = cache_of(folder, at::tensor(cells).view({5, 2}), ElementType::float32);
  for (const std::vector<std::string>& categories : {std::vector<std::string>{}, {"a", "b"}}) {
    const std::vector<Feature> features = {{.name = "x"}, {.name = "y", .categories = categories}};
    const Reader reader(cache, features, fit_columns(cache, features, std::vector{1, 2}, false));
    const auto width = static_cast<std::size_t>(reader.shape()[0]);
    const Scaling scaling{false, std::vector(width, 0.5), std::vector(width, 4.0)};
    EXPECT_EQ(same_both_ways(reader, scaling, false)[1][0].item<float>(), 0.5);
  }
}

TEST(Augmentation, NoiseIsStandardNormalAndFollowsFromASamplesSeedAlone) {
  Settings::Augment settings = default_settings().augment;
  settings.noise = 2;
  const auto noise_for = [&](const std::vector<std::uint64_t>& seeds) {
    at::Tensor batch = at::zeros({std::ssize(seeds), 1, 300, 400});
    augment(settings, draw_augmentation({settings, seeds, batch.sizes().slice(2)}), batch, nullptr);
    return batch.flatten(1) / 2;
  };
  const at::Tensor noise = noise_for({1, 2, 3});
  EXPECT_TRUE(noise[1].equal(noise_for({2})[0]));
  const at::Tensor quantiles = at::special_ndtr(std::get<0>(noise.flatten().sort()));
  EXPECT_LT((quantiles - at::linspace(0, 1, noise.numel())).abs().max().item<double>(), 0.003);
  for (const at::Tensor& other : {noise[1], noise[0].roll(1), noise[0].roll(400), noise[0].roll(4096)})
    EXPECT_NEAR((noise[0] * other).mean().item<double>(), 0, 0.01);
}

struct Counting {
  std::atomic<int> made = 0;
  ShardedWork work{12,
                   [this](std::size_t index) {
                     ++made;
                     sleep_seconds(0.005);
                     return TensorFile{{{"x", at::full({1}, static_cast<std::int64_t>(index), at::kLong)}}};
                   },
                   [](const std::vector<TensorFile>& pieces) {
                     std::vector<at::Tensor> all;
                     for (const TensorFile& piece : pieces) all.push_back(piece.tensors.at("x"));
                     return TensorFile{{{"x", at::cat(all)}}};
                   },
                   [] {}};

  bool is_right(const fs::path& file) const {
    return compute_shared(work, file).tensors.at("x").equal(at::arange(12));
  }
};

TEST(SharedWork, EachPieceIsMadeOnceAndOneFileIsLeft) {
  const test::Scratch folder;
  Counting counting;
  std::vector<std::future<bool>> workers;
  for (int i = 0; i < 4; ++i)
    workers.push_back(std::async(std::launch::async, [&] { return counting.is_right(folder / "whole"); }));
  for (auto& worker : workers) EXPECT_TRUE(worker.get());
  EXPECT_TRUE(counting.is_right(folder / "whole"));
  EXPECT_LT(counting.made, 12 + 4);  // one that joins at the very end may make a piece in vain
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(SharedWork, ADeadWorkersPiecesAreUsedAndItsClaimHoldsNobodyUp) {
  const test::Scratch folder;
  Counting counting;
  ShardedWork dying = counting.work;
  dying.make = [&](std::size_t index) {
    if (index == 5) throw std::runtime_error("killed");
    return counting.work.make(index);
  };
  EXPECT_EQ(test::error_from([&] { compute_shared(dying, folder / "whole"); }), "killed");
  EXPECT_TRUE(counting.is_right(folder / "whole"));
  EXPECT_EQ(counting.made, 12);
}

TEST(SharedWork, ADamagedFileIsReplacedAndAFolderThatIsGoneOnlyEndsTheSharing) {
  const test::Scratch folder;
  Counting counting;
  EXPECT_TRUE(counting.is_right(folder / "whole"));
  std::string bytes = read_file(folder / "whole");
  bytes.back() ^= 1;
  folder.write("whole", bytes);
  for (int round = 0; round < 2; ++round) EXPECT_TRUE(counting.is_right(folder / "whole"));
  EXPECT_EQ(counting.made, 24);
  EXPECT_TRUE(counting.is_right(folder / "gone/whole"));
}

}  // namespace
}  // namespace cleanfold::test
