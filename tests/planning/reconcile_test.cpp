#include "planning/reconcile.hpp"

#include "tests/reports/made_up_run.hpp"

namespace cleanfold::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A finished run of the arms "a" and "b", and a plan that asks for the same again.
class Reconciling : public testing::Test {
 protected:
  Reconciling() {
    run_.record.write();
    run_.finish();
  }

  Recipe& asked(std::size_t arm) { return plan_.record.arms.at(arm).recipe; }
  void choose(const FoldKey& key) {
    plan_.chosen = {key};
    options_.arms = {key.arm};
    options_.folds = {key.fold};
  }
  std::vector<FoldKey> left() const { return folds_left(plan_, options_); }
  RunRecord commit() const {
    commit_plan(plan_, options_, "none");
    return RunRecord::read(run_.record.folder);
  }
  bool has_result(const FoldKey& key) const { return fs::exists(run_.record.files_of(key).result); }

  // A refusal changes nothing.
  std::string refusal() const {
    const std::string before = read_file(run_.scratch / "run.json");
    std::string message = test::error_from([&] { commit(); });
    EXPECT_EQ(test::error_from([&] { left(); }), message);
    EXPECT_EQ(read_file(run_.scratch / "run.json"), before);
    for (const FoldKey& key : run_.record.keys()) EXPECT_TRUE(has_result(key)) << key.name();
    return message;
  }

  test::MadeUpRun run_;
  Plan plan_{.record = run_.record, .chosen = run_.record.keys(), .versions = Json::object()};
  RunOptions options_{.experiment = run_.scratch / "study.toml"};
};

TEST_F(Reconciling, TheSamePlanLeavesOnlyTheFoldsWithoutAResult) {
  EXPECT_THAT(left(), IsEmpty());
  fs::remove_all(run_.record.files_of({"b", 0, 2}).folder);
  EXPECT_THAT(left(), ElementsAre(FoldKey{"b", 0, 2}));
}

TEST_F(Reconciling, RefusesASettingThatChangesResults) {
  asked(1).settings.train.epochs = 77;
  EXPECT_THAT(refusal(), AllOf(HasSubstr("arm \"b\": train.epochs"), HasSubstr("77"), HasSubstr("--amend")));
}

TEST_F(Reconciling, RefusesOtherDataOrAnotherLabel) {
  asked(0).hashes["data"] = "1";
  EXPECT_THAT(refusal(), HasSubstr("arm \"a\": data"));
  Samples& samples = plan_.record.samples;
  samples.labels[3] = 1 - samples.labels[3];
  EXPECT_THAT(refusal(), HasSubstr(fmt::format("the label of sample \"{}\"", samples.ids[3])));
}

TEST_F(Reconciling, TakesASettingThatCannotChangeResults) {
  asked(0).settings.run.retries = asked(1).settings.run.retries = 9;
  EXPECT_EQ(commit().shared().run.retries, 9);
  EXPECT_THAT(left(), IsEmpty());
}

TEST_F(Reconciling, KeepsTheRecordedSplitsAndAnArmThatIsNoLongerAskedFor) {
  std::ranges::reverse(plan_.record.splits[0]);
  plan_.record.arms[1].name = "c";
  plan_.chosen = plan_.record.keys();
  EXPECT_THAT(left(), ElementsAre(FoldKey{"c", 0, 0}, FoldKey{"c", 0, 1}, FoldKey{"c", 0, 2}));
  const RunRecord record = commit();
  EXPECT_EQ(record.splits, run_.record.splits);
  EXPECT_EQ(record.arms.size(), 3);
  EXPECT_TRUE(has_result({"b", 0, 0}));
}

TEST_F(Reconciling, ARestartOfOneFoldDiscardsThatAloneAndTakesNoNewSetting) {
  choose({"a", 0, 1});
  options_.restart = true;
  asked(0).settings.train.epochs = 77;
  EXPECT_THAT(refusal(), HasSubstr("--restart without --fold"));
  asked(0) = run_.record.arms[0].recipe;
  commit();
  for (const FoldKey& key : run_.record.keys())
    EXPECT_EQ(has_result(key), key != plan_.chosen[0]) << key.name();
}

TEST_F(Reconciling, AnAmendmentHoldsForItsFoldAlone) {
  const FoldKey key{"b", 0, 0};
  choose(key);
  options_.amend = true;
  EXPECT_THAT(refusal(), HasSubstr("nothing to amend"));
  asked(1).settings.train.epochs = 77;
  const RunRecord record = commit();
  for (const FoldKey& other : record.keys()) {
    EXPECT_EQ(record.recipe_of(other).settings.train.epochs == 77, other == key) << other.name();
    EXPECT_EQ(has_result(other), other != key) << other.name();
  }
}

}  // namespace
}  // namespace cleanfold::test
