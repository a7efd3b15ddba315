#include "runner/plan/hardware.hpp"

#include "runner/plan/resolve.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

RankInfo rank_with(const std::string& host, const std::string& gpus, int capability = 80) {
  RankInfo rank{host, 16, "all"};
  for (const char name : gpus)
    rank.gpus.push_back({{"uuid", std::string(1, name)}, {"capability", capability}});
  return rank;
}

TEST(Gpus, EachRankGetsItsOwnWhetherItSeesOneOrAll) {
  Problems problems;
  EXPECT_THAT(
      assign_gpus({rank_with("a", "wx"), rank_with("b", "yz"), rank_with("a", "wx"), rank_with("b", "yz")},
                  problems),
      ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(assign_gpus({rank_with("a", "w"), rank_with("a", "x")}, problems), ElementsAre(0, 0));
  EXPECT_THAT(assign_gpus({rank_with("a", "wx"), rank_with("a", "w")}, problems), ElementsAre(1, 0));
  EXPECT_THAT(problems.errors(), ElementsAre());
}

TEST(Gpus, TwoRanksNeverShareOneSilently) {
  Problems problems;
  assign_gpus({rank_with("a", "w"), rank_with("a", "w"), rank_with("b", "")}, problems);
  EXPECT_THAT(problems.errors(),
              ElementsAre(HasSubstr("2 ranks on a can see 1 GPU"), HasSubstr("on b can see 0 GPUs")));
}

TEST(Cores, AreSharedAmongTheRanksThatMayUseThem) {
  EXPECT_EQ(threads_for({{"a", 8, "all"}, {"a", 8, "all"}, {"b", 8, "all"}}), 4);
  EXPECT_EQ(threads_for({{"a", 4, "left"}, {"a", 4, "right"}}), 4);
  EXPECT_EQ(threads_for({{"a", 1, "all"}, {"a", 1, "all"}}), 1);
  Problems problems;
  check_cores({{"a", 4, "left"}, {"a", 1, "right"}}, 4, problems);
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("pinned to 1 core but has 4 threads")));
}

Plan resolved(std::vector<RankInfo> ranks, const std::optional<RunRecord>& earlier, Problems& problems) {
  Plan plan{.chosen = {{"main"}}, .ranks = std::move(ranks), .versions = {{"cuda", "12.9"}}};
  plan.record.arms.push_back({"main"});
  resolve_hardware(plan, earlier, std::nullopt, Json::array(), problems);
  return plan;
}

TEST(AutoPrecision, FollowsTheOldestGpuAndIsKeptForTheRun) {
  Problems problems;
  const Plan ampere = resolved({rank_with("a", "w", 80)}, std::nullopt, problems);
  const Plan mixed = resolved({rank_with("a", "w", 90), rank_with("b", "x", 70)}, std::nullopt, problems);
  EXPECT_EQ(ampere.record.shared().run.device, "cuda");
  EXPECT_EQ(ampere.record.shared().train.precision, "bf16");
  EXPECT_EQ(mixed.record.shared().train.precision, "fp16");
  EXPECT_EQ(resolved({rank_with("a", "")}, std::nullopt, problems).record.shared().train.precision, "fp32");
  EXPECT_EQ(resolved({rank_with("a", "w", 90)}, mixed.record, problems).record.shared().train.precision,
            "fp16");
  EXPECT_THAT(problems.errors(), ElementsAre());

  resolved({rank_with("a", "w", 70)}, ampere.record, problems);
  resolved({rank_with("a", "")}, ampere.record, problems);
  EXPECT_THAT(problems.errors(), ElementsAre(HasSubstr("bf16 needs GPUs from Ampere on"),
                                             HasSubstr("this run began on \"cuda\"")));
}

}  // namespace
}  // namespace cleanfold
