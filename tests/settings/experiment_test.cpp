#include "settings/experiment.hpp"

#include "settings/schema.hpp"
#include "settings/write.hpp"
#include "tests/settings/experiment_file.hpp"

namespace cleanfold::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(ExperimentFile, HasOneArmOfDefaultsAndPathsRelativeToItself) {
  const Experiment experiment = load("model.pretrained = 'hf://a/b'");
  ASSERT_EQ(experiment.arms.size(), 1);
  const Arm& arm = experiment.arms[0];
  EXPECT_EQ(arm.name, "main");
  EXPECT_EQ(arm.settings.folds.k, 5);
  EXPECT_EQ(arm.settings.data.path, scratch / "cases.csv");
  EXPECT_EQ(arm.settings.model.pretrained, "hf://a/b");
  EXPECT_EQ(load("", {"data.path=other.csv"}).arms[0].settings.data.path, fs::current_path() / "other.csv");
}

TEST_F(ExperimentFile, UnknownKeysGetTheirLineAndTheNearestName) {
  EXPECT_THAT(error_for("[train]\nepoch = 3"),
              HasSubstr(R"(exp.toml:3: unknown setting "train.epoch" (did you mean "train.epochs"?))"));
  for (const char* text :
       {"lr = 1", "model.lr = 1", "trian.lr = 1", "train.learning_rate = 1", "[arms.a]\nlr = 1"}) {
    EXPECT_THAT(error_for(text), HasSubstr("did you mean \"train.lr\"")) << text;
  }
  EXPECT_THAT(error_for("[arm.a]"), HasSubstr("did you mean \"arms.a\""));
  EXPECT_THAT(error_for("[trian]"), HasSubstr("did you mean \"train\""));
  EXPECT_THAT(error_for("model = 'cnn'"), HasSubstr("written as [model]"));
}

TEST_F(ExperimentFile, WrongTypesAndRangesAreListedTogether) {
  EXPECT_THAT(error_for("train.epochs = '3'\nfolds.k = 1\ntrain.optimizer = 'adamm'\n[arms.a]\n[arms.b]"),
              AllOf(HasSubstr("3 problems"), HasSubstr("exp.toml:2: train.epochs: expected a whole number"),
                    HasSubstr("exp.toml:3: folds.k: expected a whole number, at least 2, found 1"),
                    HasSubstr("found \"adamm\" (did you mean \"adam\"?)")));
  for (const char* text :
       {"train.lr = nan", "train.lr = inf", "folds.k = 2.5", "folds.k = 9999999999", "data.group = true",
        "model.hidden = [8, 0]", "model.hidden = 8", "train.lr = {}", "train.class_weights = [1, -1]"}) {
    EXPECT_THAT(error_for(text), AllOf(HasSubstr("exp.toml:2: "), HasSubstr("expected"))) << text;
  }
}

TEST_F(ExperimentFile, SyntaxErrorsGetAHint) {
  EXPECT_THAT(error_for("model.arch = cnn"),
              AllOf(HasSubstr("exp.toml:2: not valid TOML"), HasSubstr("in quotes")));
  EXPECT_THAT(error_for("model.freeze = True"), HasSubstr("lower case"));
  EXPECT_THAT(error_for("model.arch = “cnn”"), HasSubstr("straight quotes"));
  EXPECT_THAT(error_for("seed: 1"), HasSubstr("name = value"));
  EXPECT_THAT(error_for("seed\u00a0= 1"), HasSubstr("no-break space"));
  EXPECT_THAT(error_for("```"), HasSubstr("Markdown"));
}

TEST_F(ExperimentFile, QuotedNumbersAndEmptyTextAreExplained) {
  EXPECT_THAT(error_for("train.lr = '0.003'"), HasSubstr("found \"0.003\"; write it without quotes"));
  EXPECT_THAT(error_for("data.label = ''"),
              HasSubstr("exp.toml:2: data.label: expected text or a list of texts, found \"\""));
  EXPECT_EQ(load("model.pretrained = 'hf://a/b'", {"model.pretrained="}).arms[0].settings.model.pretrained,
            "");
}

TEST_F(ExperimentFile, ContradictionsAreRefused) {
  EXPECT_THAT(error_for("folds.leave_one_group_out = true"),
              HasSubstr("exp.toml:2: folds.leave_one_group_out: needs groups"));
  EXPECT_THAT(error_for("preprocess.window = [400, 40]"), HasSubstr("expected [low, high]"));
  EXPECT_THAT(error_for("preprocess.size = [8]"), HasSubstr("expected [y, x] or [z, y, x]"));
  EXPECT_THAT(error_for("preprocess.size = [8, 8]\npreprocess.spacing = [1, 1, 1]"),
              HasSubstr("for each axis"));
  EXPECT_THAT(error_for("data.array = 'x.npy'\ndata.input = 'path'"), HasSubstr("remove one of the two"));
  EXPECT_THAT(error_from([&] { load_experiment(scratch.write("empty.toml", ""), {}); }),
              HasSubstr("data.path: not set"));
}

TEST_F(ExperimentFile, SetWinsOverAnArmWhichWinsOverTheFile) {
  const auto rates = [&](const std::vector<std::string>& overrides) {
    std::vector<double> found;
    for (const Arm& arm : load("[arms.z]\ntrain.lr = 2\n[arms.a]\n[train]\nlr = 1", overrides).arms) {
      found.push_back(arm.settings.train.lr);
    }
    return found;
  };
  EXPECT_THAT(rates({}), ElementsAre(2, 1));
  EXPECT_THAT(rates({"train.lr=3"}), ElementsAre(3, 3));
  EXPECT_THAT(rates({"arms.a.train.lr=4"}), ElementsAre(2, 4));
}

TEST_F(ExperimentFile, SetReachesAnArmWithADotInItsName) {
  const Experiment experiment = load("[arms.lr0]\n[arms.'lr0.1']", {"arms.lr0.1.train.lr=0.1"});
  EXPECT_EQ(experiment.arms[0].settings.train.lr, 1e-3);
  EXPECT_EQ(experiment.arms[1].settings.train.lr, 0.1);
}

TEST_F(ExperimentFile, SetTakesTextWithoutQuotes) {
  const Settings settings =
      load("", {"model.arch=cnn", "data.label=2020", "data.group=false", "model.channels=[4, 8]"})
          .arms[0]
          .settings;
  EXPECT_EQ(settings.model.arch, "cnn");
  EXPECT_THAT(settings.data.label.names, testing::ElementsAre("2020"));
  EXPECT_TRUE(settings.data.group.declined);
  EXPECT_THAT(settings.model.channels, ElementsAre(4, 8));
  EXPECT_THAT(error_for("", {"train.lr"}), HasSubstr("expected KEY=VALUE"));
  EXPECT_THAT(error_for("", {"train.lr=fast"}), HasSubstr("--set: train.lr: expected a number"));
  EXPECT_THAT(error_for("", {"arms.x.train.lr=1"}), HasSubstr("no arm \"x\""));
}

TEST_F(ExperimentFile, AnArmCannotChangeTheSeedLabelsGroupsOrSplits) {
  for (const char* text :
       {"seed = 1", "data.label = 'y'", "data.group = 'g'", "folds.k = 3", "folds.column = 'f'"}) {
    EXPECT_THAT(error_for(std::string("[arms.a]\n") + text), HasSubstr("exp.toml:3: an arm cannot change"))
        << text;
  }
  EXPECT_THAT(error_for("[arms.a]", {"arms.a.seed=1"}), HasSubstr("an arm cannot change seed"));
}

TEST_F(ExperimentFile, AnArmsNameIsSafeAsAFolder) {
  for (const std::string name : {"..", "a/b", "", "cache", "summary.json"}) {
    EXPECT_THAT(error_for("[arms.'" + name + "']"), HasSubstr("cannot name an arm")) << name;
  }
}

TEST_F(ExperimentFile, WarnsOfSettingsThatNoArmUses) {
  EXPECT_THAT(warnings_for("train.momentum = 0.9"),
              ElementsAre(AllOf(HasSubstr("exp.toml:2: no arm uses train.momentum"), HasSubstr("\"sgd\""))));
  EXPECT_THAT(warnings_for("train.momentum = 0.9\n[arms.a]\n[arms.b]\ntrain.optimizer = 'sgd'"), IsEmpty());
  EXPECT_THAT(warnings_for("train.lr = 1\n[arms.a]\ntrain.lr = 2"),
              ElementsAre(HasSubstr("every arm overrides it")));
  EXPECT_THAT(warnings_for("train.lr = 1", {"train.lr=2"}), IsEmpty());
}

TEST_F(ExperimentFile, ResolvedFileLoadsToTheSameArmsFromAnyFolder) {
  const Experiment first = load(R"(data.group = false
data.label = "a \"b\" \\ é \u007f"
[arms.z]
train.patience = 2
train.class_weights = [1, 2.5]
model.reinitialize = ["head"]
[arms."lr0.1"]
train.lr = 1.2345678901234567e-7
model.pretrained = "weights.safetensors"
model.hidden = []
)");
  const Experiment second =
      load_experiment(scratch.write("run/experiment.toml", resolved_toml(first.arms)), {});
  ASSERT_EQ(second.arms.size(), 2);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(second.arms[i].name, first.arms[i].name);
    EXPECT_EQ(settings_to_json(second.arms[i].settings), settings_to_json(first.arms[i].settings));
  }
  Problems problems;
  warn_about_settings(second, problems);
  EXPECT_THAT(problems.warnings(), IsEmpty());
}

}  // namespace
}  // namespace cleanfold::test
