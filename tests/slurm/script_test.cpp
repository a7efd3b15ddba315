#include "slurm/script.hpp"

#include <cmath>

#include "base/process.hpp"
#include "slurm/milestones.hpp"
#include "slurm/quoting.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

std::string script_of(const Settings& settings, std::optional<int> ranks = std::nullopt) {
  return slurm::job_script({"name", {"/runs/100%"}, {{"true"}}}, settings.slurm,
                           slurm::allocation_for_job(settings, ranks));
}

TEST(Quoting, TheShellReadsBackWhatWasQuoted) {
  for (const std::string text :
       {"", "plain", "a b", "it's", "\"$HOME\" `id` $(id)", "a\nb", "\\", "*", "~", "#"})
    EXPECT_EQ(run_command({{"bash", "-c", "printf '[%s]' " + slurm::shell_word(text)}}).output,
              '[' + text + ']');
}

TEST(Quoting, ADirectiveHoldsOneLine) {
  EXPECT_EQ(slurm::directive_word("gpu:a100:2", ""), "gpu:a100:2");
  EXPECT_EQ(slurm::directive_word(R"(a "b" \ #c)", ""), R"("a \"b\" \\ #c")");
  EXPECT_THAT(error_from([] { slurm::directive_word("a\nb", "slurm.account"); }),
              HasSubstr("slurm.account: expected one line"));
  EXPECT_THAT(error_from([] { slurm::literal_pattern("a\\b"); }), HasSubstr("--out"));
}

TEST(Duration, EachOfSlurmsFormsIsRead) {
  const std::map<std::string, double> forms = {
      {"90", 5400},      {"1:30", 90},           {"4:00:01", 14401},     {"1-2", 93600},
      {"1-0:01", 86460}, {"2-00:00:05", 172805}, {"UNLIMITED", INFINITY}};
  for (const auto& [text, seconds] : forms) EXPECT_EQ(slurm::parse_duration(text), seconds) << text;
  for (const char* text : {"", "4h", "1:2:3:4", "-5", "1-", "1.5", "NOT_SET"})
    EXPECT_EQ(slurm::parse_duration(text), std::nullopt) << text;
}

TEST(Allocation, AJobHasARankForEachGpuAndATaskOnlyWhatItsFoldNeeds) {
  Settings settings = default_settings();
  settings.slurm.nodes = 3;
  settings.slurm.gpus = 4;
  EXPECT_THAT(script_of(settings),
              testing::AllOf(HasSubstr("--ntasks=12\n"), HasSubstr("--gres=gpu:4\n"),
                             HasSubstr("--ntasks-per-node=4\n"), HasSubstr("--cpus-per-task=4\n")));
  EXPECT_THAT(slurm::allocation_for_fold(settings), testing::FieldsAre(1, 1, 1, 4));
  settings.run.devices_per_fold = 6;
  settings.run.threads = 5;
  EXPECT_THAT(slurm::allocation_for_fold(settings), testing::FieldsAre(2, 6, 3, 5));
  EXPECT_THAT(error_from([&] { script_of(settings, 18); }), HasSubstr("needs a GPU of its own"));
  EXPECT_THAT(error_from([&] { script_of(settings, 2); }), HasSubstr("each of the 3 nodes"));
  EXPECT_THAT(error_from([&] { script_of(settings, 8); }), HasSubstr("groups of 6"));
}

TEST(Script, RanksShareTheGpusOfTheJobButNotWithinAFold) {
  Settings settings = default_settings();
  settings.slurm.nodes = 2;
  settings.slurm.gpus = 2;
  settings.run.workers_per_device = 3;
  EXPECT_THAT(
      script_of(settings),
      HasSubstr(
          "--ntasks=12\n#SBATCH --gres=gpu:2\n#SBATCH --ntasks-per-node=6\n#SBATCH --cpus-per-task=2\n"));
  EXPECT_THAT(slurm::allocation_for_fold(settings), testing::FieldsAre(1, 1, 1, 4));
  EXPECT_THAT(error_from([&] { script_of(settings, 13); }), HasSubstr("at most 3 ranks may share a GPU"));
  settings.run.devices_per_fold = 2;
  EXPECT_THAT(script_of(settings), HasSubstr("--ntasks=12\n"));
  settings.run.devices_per_fold = 4;
  EXPECT_THAT(error_from([&] { script_of(settings); }),
              HasSubstr("4 ranks of one fold would be on a node with 2 GPUs"));
  settings.slurm.gpus = 0;
  EXPECT_THAT(script_of(settings),
              testing::AllOf(HasSubstr("--ntasks=8\n"), testing::Not(HasSubstr("--cpus"))));
}

TEST(Script, TheSignalLeavesAShortJobTimeToWork) {
  Settings settings = default_settings();
  for (const auto& [time, seconds] : std::map<std::string, std::string>{
           {"", "120"}, {"0", "120"}, {"4:00:00", "120"}, {"3", "30"}, {"1", "1"}}) {
    settings.slurm.time = time;
    EXPECT_THAT(script_of(settings), HasSubstr("--signal=B:USR1@" + seconds + '\n')) << time;
  }
  settings.slurm.time = "4h";
  EXPECT_THAT(error_from([&] { script_of(settings); }), HasSubstr("slurm.time: expected"));
}

TEST(Script, ExtraOptionsComeLastAndAreQuoted) {
  Settings settings = default_settings();
  settings.slurm.options = {"--exclusive", "-C a100|h100", "--comment=a b"};
  EXPECT_THAT(script_of(settings), HasSubstr("--output=/runs/100%%/job.log\n"));
  EXPECT_THAT(script_of(settings), testing::EndsWith("#SBATCH --exclusive\n#SBATCH -C \"a100|h100\"\n"
                                                     "#SBATCH --comment=\"a b\"\n\nexec true\n"));
  for (const char* option : {"qos=long", "", "--array=0-3", "-a0-3", "-t60", "--qos=a\necho"}) {
    settings.slurm.options = {option};
    EXPECT_THAT(error_from([&] { script_of(settings); }), HasSubstr("slurm.options: ")) << option;
  }
}

TEST(Milestones, OnlySomethingNewOnDiskIsProgress) {
  const slurm::Milestones before = {{{"a", 0, 0}, "7"}, {{"a", 0, 1}, "9"}};
  EXPECT_FALSE(slurm::made_progress(before, before));
  EXPECT_FALSE(slurm::made_progress(before, {{{"a", 0, 1}, "9"}}));
  EXPECT_TRUE(slurm::made_progress(before, {{{"a", 0, 0}, "7"}, {{"a", 0, 1}, "10"}}));
  EXPECT_TRUE(slurm::made_progress({}, before));
}

}  // namespace
}  // namespace cleanfold::test
