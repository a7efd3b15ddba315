#include "base/random.hpp"

#include <cmath>
#include <map>
#include <set>

#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

// A change to the pinned values changes every result of every experiment.
TEST(Random, IsPinned) {
  Random random(0);
  EXPECT_EQ(random.next(), 0xe220a8397b1dcdaf);
  EXPECT_EQ(random.next(), 0x6e789e6aa1b965f4);
  EXPECT_EQ((Seeds{7, 1, 2}.of("batch", 3)), 0x73cbdf5222f62679);
}

TEST(Random, EachPartOfASeedMatters) {
  std::set<std::uint64_t> seeds;
  for (int i = 0; i < 256; ++i) {
    for (const char* purpose : {"ab", "ba"})
      seeds.insert(Seeds{i % 4, i / 4 % 4, i / 16 % 4}.of(purpose, i / 64));
  }
  EXPECT_EQ(seeds.size(), 512);
}

TEST(Random, ShufflesIntoEachOrderEquallyOften) {
  Random random(0);
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < 6000; ++i) {
    std::vector items{0, 1, 2};
    random.shuffle(items);
    ++counts[items];
  }
  EXPECT_EQ(counts.size(), 6);
  for (const auto& entry : counts) EXPECT_NEAR(entry.second, 1000, 100);
}

TEST(Random, UniformFillsTheUnitInterval) {
  Random random(0);
  std::set<double> tenths;
  for (int i = 0; i < 1000; ++i) tenths.insert(std::floor(10 * random.uniform()));
  EXPECT_THAT(tenths, testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

}  // namespace
}  // namespace cleanfold::test
