#include <array>

#include "reports/gathering/gather.hpp"
#include "reports/table.hpp"
#include "tests/reports/made_up_run.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

void finish_with_arms(MadeUpRun& run, std::size_t count) {
  const Recipe recipe = run.record.arms.front().recipe;
  run.record.arms.clear();
  for (std::size_t i = 0; i < count; ++i) run.record.arms.push_back({fmt::format("arm{}", i), recipe});
  run.finish();
}

TEST(ReferenceArm, IsNoneForAFewArms) {
  MadeUpRun run;
  finish_with_arms(run, 6);
  const Summary summary = gather_results(run.record).summary;
  EXPECT_EQ(summary.reference, std::nullopt);
  EXPECT_EQ(summary.comparisons.size(), 15);
}

TEST(ReferenceArm, IsTheFirstThatHasScores) {
  MadeUpRun run;
  finish_with_arms(run, 7);
  EXPECT_EQ(gather_results(run.record).summary.reference, "arm0");
  fs::remove_all(run.record.folder / "arm0");
  EXPECT_EQ(gather_results(run.record).summary.reference, "arm1");
}

TEST(ReferenceArm, KeepsTheResultsOfManyArmsLinear) {
  const auto sizes = [](std::size_t arms) {
    MadeUpRun run;
    finish_with_arms(run, arms);
    const Summary summary = gather_results(run.record).summary;
    EXPECT_EQ(summary.comparisons.size(), arms - 1);
    const std::string report = run.report();
    EXPECT_THAT(report, HasSubstr("Each arm was compared with the reference arm, arm0,"));
    return std::array{json_document(summary).size(), summary_table(summary).size(), report.size()};
  };
  const auto few = sizes(20);
  const auto many = sizes(60);
  for (std::size_t i = 0; i < few.size(); ++i) EXPECT_LT(many.at(i), 3.2 * static_cast<double>(few.at(i)));
}

}  // namespace
}  // namespace cleanfold::test
