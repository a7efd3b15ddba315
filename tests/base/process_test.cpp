#include "base/process.hpp"

#include <atomic>
#include <csignal>

#include "base/parallel.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

TEST(Process, GivesItsOutputErrorsAndStatus) {
  const Captured run =
      run_command({{"sh", "-c", "cat; echo $WORD; echo wrong >&2; exit 3"}, {{"WORD", "a b"}}});
  EXPECT_EQ(run.output, "a b\n");
  EXPECT_EQ(run.errors, "wrong\n");
  EXPECT_EQ(run.exit.describe(), "exit status 3");
  EXPECT_FALSE(run.exit.ok());
}

TEST(Process, DoesNotGetAVariableThatIsGivenNoValue) {
  EXPECT_TRUE(run_command({{"printenv", "PATH"}}).exit.ok());
  EXPECT_EQ(run_command({{"printenv", "PATH"}, {{"PATH", ""}}}).exit.code, 1);
}

TEST(Process, MayWriteMoreThanAPipeHolds) {
  EXPECT_EQ(run_command({{"head", "-c", "1000000", "/dev/zero"}}).output.size(), 1'000'000);
}

TEST(Process, ReportsTheSignalThatEndedIt) {
  Process child({{"sleep", "60"}});
  EXPECT_FALSE(child.poll().has_value());
  child.signal(SIGTERM);
  EXPECT_THAT(child.wait().describe(), HasSubstr("signal 15"));
  EXPECT_EQ(child.poll()->signal, SIGTERM);
}

TEST(Process, WhenShieldedOutlastsARequestToStop) {
  Process child({.arguments = {"sleep", "0.2"}, .blocks_stop_signals = true});
  child.signal(SIGTERM);
  EXPECT_TRUE(child.wait().ok());
}

TEST(Process, EndsWithItsOwner) {
  const pid_t pid = Process({{"sleep", "60"}}).pid();
  EXPECT_FALSE(fs::exists("/proc/" + std::to_string(pid)));
}

TEST(Process, NamesAProgramThatIsMissing) {
  EXPECT_THAT(error_from([] { run_command({{"cleanfold-no-such-program"}}); }),
              HasSubstr("cannot start cleanfold-no-such-program"));
}

TEST(ParallelFor, VisitsEachIndexOnceAndPassesOnAnException) {
  std::vector<std::atomic<int>> visits(1000);
  parallel_for(visits.size(), [&](std::size_t i) { ++visits[i]; });
  for (const auto& count : visits) ASSERT_EQ(count.load(), 1);
  const auto fail_at_seven = [](std::size_t i) {
    if (i == 7) throw std::runtime_error("seven");
  };
  EXPECT_EQ(error_from([&] { parallel_for(100, fail_at_seven); }), "seven");
}

}  // namespace
}  // namespace cleanfold::test
