#include "planning/hardware.hpp"

#include "planning/resolve.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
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

TEST(Gpus, SharersAreSpreadEvenlyAndUpToTheLimit) {
  Problems problems;
  const RankInfo rank = rank_with("a", "wx");
  EXPECT_THAT(assign_gpus(std::vector(5, rank), problems, {3}), ElementsAre(0, 1, 0, 1, 0));
  EXPECT_THAT(problems.errors(), ElementsAre());
  assign_gpus(std::vector(7, rank), problems, {3});
  EXPECT_THAT(problems.errors(),
              ElementsAre(HasSubstr("7 ranks on a can see 2 GPUs, and at most 3 may share")));
}

TEST(Gpus, TheRanksOfOneFoldNeverShare) {
  Problems problems;
  EXPECT_THAT(assign_gpus(std::vector(6, rank_with("a", "wxy")), problems, {2, 2}),
              ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(problems.errors(), ElementsAre());
  assign_gpus(std::vector(2, rank_with("a", "w")), problems, {2, 2});
  EXPECT_THAT(problems.errors(), ElementsAre(HasSubstr("those that share a fold need different ones")));
}

TEST(Gpus, AnExclusiveOneIsNotShared) {
  Problems problems;
  RankInfo rank = rank_with("a", "w");
  rank.gpus[0]["exclusive"] = true;
  assign_gpus({rank}, problems, {2});
  EXPECT_THAT(problems.errors(), ElementsAre());
  assign_gpus({rank, rank}, problems, {2});
  EXPECT_THAT(problems.errors(), ElementsAre(HasSubstr("on a is in exclusive-process mode")));
}

TEST(Devices, AreOfOneKindByTheirModelAndInstructions) {
  const RankInfo rank{"a", 1, "", {{{"name", "A100"}}, {{"name", "V100"}}}, "Xeon", " avx2"};
  const RankInfo other{"b", 4, "", {{{"name", "V100"}}}, "Xeon", " avx2 avx512f"};
  EXPECT_EQ(rank.kind_of("cuda", 1), other.kind_of("cuda", 0));
  EXPECT_NE(rank.kind_of("cuda", 0), rank.kind_of("cuda", 1));
  EXPECT_NE(rank.kind_of("cpu", 0), other.kind_of("cpu", 0));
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
  Plan plan{.facts = {{}}, .chosen = {{"main"}}, .ranks = std::move(ranks), .versions = {{"cuda", "12.9"}}};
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

TEST(AutoPrecision, IsFp32WhereNumbersMayBeInTheirOwnUnits) {
  Problems problems;
  Plan plan{.chosen = {{"table"}}, .ranks = {rank_with("a", "w")}};
  const auto add = [&](const char* name, std::vector<std::int64_t> shape, const char* file,
                       const char* asked) {
    Settings& settings = plan.record.arms.emplace_back(name).recipe.settings;
    settings.data.task = &task_named("regression");
    settings.model.file = file;
    settings.train.precision = asked;
    plan.facts.push_back({{.shape = std::move(shape)}});
  };
  const auto precisions = [&](const std::optional<RunRecord>& earlier) {
    Plan resolved = plan;
    resolve_hardware(resolved, earlier, std::nullopt, Json::array(), problems);
    std::vector<std::string> found;
    for (const ArmRecord& arm : resolved.record.arms) found.push_back(arm.recipe.settings.train.precision);
    return found;
  };
  add("own", {1, 8, 8}, "net.pt", "auto");
  RunRecord earlier = plan.record;
  add("built-in", {1, 8, 8}, "", "auto");
  add("table", {6}, "", "auto");
  add("asked", {6}, "", "bf16");
  EXPECT_THAT(precisions(std::nullopt), ElementsAre("fp32", "bf16", "fp32", "bf16"));

  // An arm keeps what it began with, and does not hand on what was chosen for its model.
  earlier.arms[0].recipe.automatic_precision = true;
  for (const char* began : {"fp32", "bf16"}) {
    earlier.arms[0].recipe.settings.train.precision = began;
    EXPECT_THAT(precisions(earlier), ElementsAre(began, "bf16", "fp32", "bf16"));
  }
  EXPECT_THAT(problems.errors(), ElementsAre());
}

TEST(Gpus, ABrokenDriverOnAnyRankIsRefusedWithItsReason) {
  Problems problems;
  Plan plan{.chosen = {{"main"}}, .ranks = {{.host = "a"}, {.host = "b", .driver_fault = "too old"}}};
  plan.record.arms.push_back({"main"});
  resolve_hardware(plan, std::nullopt, std::nullopt, Json::array(), problems);
  EXPECT_THAT(problems.errors(), ElementsAre(HasSubstr("b has a GPU that CUDA cannot use (too old)")));
}

TEST(Cudnn, IsRefusedForGpusThatItHasDropped) {
  const auto errors = [](const char* cudnn, int capability) {
    Problems problems;
    Plan plan{.facts = {{}},
              .chosen = {{"main"}},
              .ranks = {rank_with("a", "w", capability)},
              .versions = {{"cudnn", cudnn}}};
    plan.record.arms.push_back({"main"});
    resolve_hardware(plan, std::nullopt, std::nullopt, Json::array(), problems);
    return problems.errors();
  };
  EXPECT_THAT(errors("91900", 70), ElementsAre(HasSubstr("compute capability 7.0")));
  EXPECT_THAT(errors("91002", 70), ElementsAre());
  EXPECT_THAT(errors("91900", 75), ElementsAre());
}

TEST(WorkersPerDevice, SetsTheDefaultRanksAndTheirThreads) {
  Problems problems;
  Plan plan{.facts = {{}}, .chosen = std::vector<FoldKey>(7, {"main"})};
  plan.record.arms.push_back({"main"});
  plan.record.arms[0].recipe.settings.run.workers_per_device = 3;
  Plan on_cpu = plan;
  resolve_hardware(plan, std::nullopt, std::nullopt, rank_with("", "wx").gpus, problems);
  EXPECT_THAT(plan.gpu_of_rank, ElementsAre(0, 1, 0, 1, 0, 1));
  EXPECT_EQ(plan.record.shared().run.threads, std::clamp(plan.ranks[0].cores / 6, 1, 8));
  EXPECT_THAT(problems.warnings(), ElementsAre());
  resolve_hardware(on_cpu, std::nullopt, 1, Json::array(), problems);
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("no effect on the CPU")));
}

TEST(HalfPrecision, IsWarnedOfOnAProcessorWithoutIt) {
  const auto warnings = [](const char* precision, const char* instructions) {
    Problems problems;
    Plan plan{.facts = {{}}, .chosen = {{"main"}}, .ranks = {{.host = "a", .instructions = instructions}}};
    plan.record.arms.push_back({"main"});
    plan.record.arms[0].recipe.settings.train.precision = precision;
    resolve_hardware(plan, std::nullopt, std::nullopt, Json::array(), problems);
    return problems.warnings();
  };
  EXPECT_THAT(warnings("bf16", " avx2 f16c"), ElementsAre(HasSubstr("of a has no instructions for bf16")));
  EXPECT_THAT(warnings("fp16", " avx2 avx512_bf16"), ElementsAre(HasSubstr("no instructions for fp16")));
  EXPECT_THAT(warnings("bf16", " avx2 avx512_bf16"), ElementsAre());
  EXPECT_THAT(warnings("auto", " avx2"), ElementsAre());
}

}  // namespace
}  // namespace cleanfold::test
