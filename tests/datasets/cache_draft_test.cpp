#include <algorithm>

#include "datasets/cache/leftovers.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using testing::UnorderedElementsAre;

constexpr std::size_t rows = 6;

// Row r is r + 1 times its number. It goes through the rows in order, and remembers which it decoded.
class Counting final : public SampleSource {
 public:
  std::function<void(std::size_t)> before_row = [](std::size_t) {};
  std::string inputs = "files";
  mutable std::vector<std::size_t> decoded;

  bool is_valid() const override { return true; }
  const SampleLayout& layout() const override { return layout_; }
  std::vector<std::int64_t> shape_of(std::size_t row) const override {
    return {static_cast<std::int64_t>(row + 1)};
  }
  std::string fingerprint() const override { return inputs; }
  std::string stamp() const override { return inputs; }

  void decode(SampleSink& sink) const override {
    for (std::size_t row = 0; row < rows; ++row) {
      if (!sink.wants(row)) continue;
      before_row(row);
      decoded.push_back(row);
      sink.put(row, std::string(row + 1, static_cast<char>('0' + row)));
    }
  }

 private:
  SampleLayout layout_{ElementType::uint8, {0}};
};

class Drafts : public Loading {
 protected:
  static auto dying_at(std::size_t last) {
    return [last](std::size_t row) {
      if (row == last) throw std::logic_error("killed");
    };
  }

  void build(const Counting& source) {
    const fs::path file = ensure_cache(source, rows, "data", folder, problems).value_or("");
    const SampleCache cache(file);
    for (std::size_t row = 0; row < rows; ++row)
      EXPECT_EQ(cache.row(row), std::string(row + 1, static_cast<char>('0' + row)));
    EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(folder), {}), ElementsAre(file));
  }

  bool help(const Counting& source, const std::stop_token& stop = {}) {
    return help_with_cache(source, source.stamp(), rows, folder, stop);
  }

  void kill_a_build_at(std::size_t row) {
    Counting killed;
    killed.before_row = dying_at(row);
    EXPECT_THROW(build(killed), std::logic_error);
  }

  fs::path folder = scratch / "cache";
  Counting builder;
  Counting helper;
};

TEST_F(Drafts, FinishedRowsAreNotDecodedAgain) {
  kill_a_build_at(2);
  kill_a_build_at(4);
  build(builder);
  EXPECT_THAT(builder.decoded, UnorderedElementsAre(2, 4, 5));
}

TEST_F(Drafts, ARowThatWasDamagedIsDecodedAgain) {
  kill_a_build_at(3);
  for (const auto& entry : fs::directory_iterator(list_drafts(folder).at(0))) {
    if (!is_unfinished_cache(entry)) continue;
    std::string bytes = read_file(entry);
    bytes.back() ^= 1;
    write_atomically(entry, bytes);
  }
  build(builder);
  EXPECT_THAT(builder.decoded, UnorderedElementsAre(2, 3, 4, 5));
}

TEST_F(Drafts, AHelperThatDiesLeavesItsRowsAndItsClaim) {
  EXPECT_FALSE(has_unfinished_build(folder));
  helper.before_row = dying_at(4);
  builder.before_row = [&](std::size_t row) {
    if (row > 0) return;
    EXPECT_TRUE(has_unfinished_build(folder));
    EXPECT_THROW(help(helper), std::logic_error);
  };
  build(builder);
  EXPECT_THAT(helper.decoded, ElementsAre(1, 2, 3));
  EXPECT_THAT(builder.decoded, ElementsAre(0, 5, 4));
}

TEST_F(Drafts, AHelperKeepsToItsOwnDataAndStopsWhenAsked) {
  kill_a_build_at(1);
  Counting other;
  other.inputs = "edited files";
  EXPECT_FALSE(help(other));
  std::stop_source stop;
  helper.before_row = [&](std::size_t) { stop.request_stop(); };
  EXPECT_TRUE(help(helper, stop.get_token()));
  EXPECT_THAT(helper.decoded, ElementsAre(2));
}

TEST_F(Drafts, WhoeverIsOvertakenLeavesNothing) {
  Counting rival;
  builder.before_row = [&](std::size_t) { build(rival); };
  build(builder);
  EXPECT_THAT(builder.decoded, ElementsAre(0));

  fs::remove_all(folder);
  kill_a_build_at(1);
  helper.before_row = builder.before_row;
  EXPECT_TRUE(help(helper));
  EXPECT_FALSE(has_unfinished_build(folder));
}

TEST_F(Drafts, ABuildSurvivesTheRemovalOfItsDrafts) {
  builder.before_row = [&](std::size_t) {
    if (builder.decoded.size() == 2) remove_drafts(list_drafts(folder).at(0));
  };
  build(builder);
}

TEST_F(Drafts, AreKeptForAWeek) {
  kill_a_build_at(1);
  const fs::path drafts = list_drafts(folder).at(0);
  for (const bool kept : {true, false}) {
    fs::last_write_time(drafts, fs::last_write_time(drafts) - std::chrono::days(4));
    remove_cache_leftovers(folder);
    EXPECT_EQ(fs::is_empty(folder), !kept);
  }
}

}  // namespace
}  // namespace cleanfold::test
