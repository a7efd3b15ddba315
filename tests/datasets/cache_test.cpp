#include <future>

#include "datasets/cache/leftovers.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

class Cache : public Loading {
 protected:
  Cache() {
    copy("RGB.png", "data/a/1.png");
    copy("RGBA.png", "data/a/2.png");
    copy("RGB.jpg", "data/b/3.jpg");
  }

  fs::path data = scratch / "data";
};

TEST_F(Cache, IsNamedByContentAndPreprocessing) {
  const fs::path first = load(data).cache;
  fs::rename(data, scratch / "moved");
  EXPECT_EQ(load(scratch / "moved").cache, first);
  copy("P.png", "moved/a/1.png");
  const fs::path edited = load(scratch / "moved").cache;
  EXPECT_NE(edited, first);
  settings.preprocess.size = {8, 8};
  const fs::path resized = load(scratch / "moved").cache;
  EXPECT_NE(resized, edited);
  settings.preprocess.fit = "crop_pad";
  EXPECT_NE(load(scratch / "moved").cache, resized);
}

TEST_F(Cache, AWarmStartWritesNothingAndHasTheHashes) {
  const Dataset cold = load(data);
  EXPECT_EQ(cold.content_hashes[0], cold.content_hashes[1]);
  EXPECT_NE(cold.content_hashes[0], cold.content_hashes[2]);
  const auto long_ago = fs::last_write_time(scratch / "cache") - std::chrono::hours(1);
  fs::last_write_time(scratch / "cache", long_ago);
  EXPECT_EQ(load(data).content_hashes, cold.content_hashes);
  EXPECT_EQ(fs::last_write_time(scratch / "cache"), long_ago);
}

TEST_F(Cache, IsRebuiltWhenDamaged) {
  const fs::path file = load(data).cache;
  const std::string whole = read_file(file);
  for (const std::size_t offset : {0UL, 20UL, 111UL, 120UL, whole.size() - 1}) {
    std::string damaged = whole;
    damaged[offset] ^= 1;
    write_atomically(file, damaged);
    EXPECT_TRUE(read_file(load(data).cache) == whole) << offset;
  }
  for (const std::size_t size : {whole.size() - 1, 10UL, 0UL}) {
    fs::resize_file(file, size);
    EXPECT_THAT(test::error_from([&] { SampleCache{file}; }), HasSubstr("not a whole sample cache"));
    EXPECT_TRUE(read_file(load(data).cache) == whole) << size;
  }
}

TEST_F(Cache, RivalBuildersLeaveOneFile) {
  settings.data.path = data;
  std::vector<std::future<std::vector<float>>> rivals;
  for (int i = 0; i < 6; ++i) {
    rivals.push_back(std::async(std::launch::async, [&] {
      Problems own;
      return values(load_dataset(settings, scratch / "cache", Depth::decode, own).value());
    }));
  }
  std::vector<std::vector<float>> results;
  for (auto& rival : rivals) results.push_back(rival.get());
  EXPECT_THAT(results, testing::Each(values(load(data))));
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch / "cache"), {}), 1);
}

TEST_F(Cache, OnlyAbandonedBuildsAreRemoved) {
  const fs::path living = scratch.write(unfinished_cache_path("cache"), "");
  const fs::path elsewhere = scratch.write("cache/..unfinished-cache.other-host.1.a.part", "");
  const fs::path abandoned = scratch.write("cache/..unfinished-cache.other-host.2.b.part", "");
  const fs::path foreign = scratch.write("cache/.download.part", "");
  for (const fs::path& file : {abandoned, foreign})
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(2));
  const fs::path built = load(data).cache;
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(scratch / "cache"), {}),
              testing::UnorderedElementsAre(living, elsewhere, foreign, built));
}

TEST_F(Cache, HeadersAloneWriteAndDecodeNothing) {
  fs::resize_file(data / "a/1.png", 200);
  const Dataset dataset = load(data, Depth::headers);
  EXPECT_EQ(dataset.layout, (SampleLayout{ElementType::uint8, {3, 21, 34}, 255}));
  EXPECT_TRUE(dataset.cache.empty());
  EXPECT_FALSE(fs::exists(scratch / "cache"));
}

}  // namespace
}  // namespace cleanfold::test
