#include "settings/grid.hpp"

#include <fmt/format.h>

#include "base/random.hpp"
#include "settings/arm_names.hpp"
#include "settings/write.hpp"
#include "tests/settings/experiment_file.hpp"

namespace cleanfold::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::MatchesRegex;

class Grids : public ExperimentFile {
 protected:
  std::vector<std::string> names(const std::string& text, const std::vector<std::string>& overrides = {}) {
    std::vector<std::string> found;
    for (const Arm& arm : load(text, overrides).arms) found.push_back(arm.name);
    return found;
  }

  /// Each arm's candidates, as JSON text.
  std::vector<std::string> tunes(const std::string& text, const std::vector<std::string>& overrides = {}) {
    std::vector<std::string> found;
    for (const Arm& arm : load(text, overrides).arms) found.push_back(json_line(Json(arm.tune)));
    return found;
  }
};

TEST_F(Grids, ASweepMultipliesEveryArm) {
  const std::string text =
      "[sweep]\ntrain.lr = [1e-3, 1]\n'model.freeze' = [true]\n[arms.z]\n[arms.a]\nmodel.dropout = 0.5";
  EXPECT_THAT(names(text), ElementsAre("z-lr0.001-freeze_true", "z-lr1-freeze_true", "a-lr0.001-freeze_true",
                                       "a-lr1-freeze_true"));
  const Arm last = load(text).arms.back();
  EXPECT_EQ(last.settings.train.lr, 1);
  EXPECT_EQ(last.settings.model.dropout, 0.5);
  EXPECT_THAT(last.where("train.lr"), HasSubstr("exp.toml:3"));
  EXPECT_THAT(names("sweep.train.lr = [1e-3]\n[arms.a]\n[arms.b.sweep]\ntrain.epochs = [2]"),
              ElementsAre("a-lr0.001", "b-epochs2"));
}

TEST_F(Grids, NamesAreReadableAndOutliveAnAddedValue) {
  EXPECT_THAT(names("sweep.model.hidden = [[64, 32], []]"), ElementsAre("hidden64x32", "hidden_none"));
  EXPECT_THAT(names("sweep.augment.flip = [['x', 'y']]"), ElementsAre("flip_x_y"));
  EXPECT_THAT(names("sweep.train.lr = [1e-5, 1e20]"), ElementsAre("lr1e-05", "lr1e20"));
  EXPECT_THAT(names("[sweep]\nmodel.channels = [[8]]\npreprocess.channels = [3]"),
              ElementsAre("model_channels8-preprocess_channels3"));
  const auto before = names("sweep.model.pretrained = ['', 'a/best.pth']");
  EXPECT_THAT(before, ElementsAre("pretrained_none", MatchesRegex("pretrained_best_[0-9a-f]{6}")));
  EXPECT_THAT(names("sweep.model.pretrained = ['b/best.pth', '', 'a/best.pth']"), IsSupersetOf(before));
  EXPECT_EQ(load("sweep.model.pretrained = ['w.pth']").arms[0].settings.model.pretrained, scratch / "w.pth");
}

TEST_F(Grids, AnyTextGivesANameThatIsSafeAsAFolder) {
  Random random(1);
  const std::vector<std::string> pieces = {"/", "..", ".json", "é", " ", "a", "\\", "-", "0123456789"};
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text;
    for (auto count = random.below(20); count > 0; --count) text += pieces[random.below(pieces.size())];
    EXPECT_PRED1(can_name_an_arm, swept_name("", {{.key = "data.input", .value = text}}));
  }
}

TEST_F(Grids, CandidatesComeInAFixedOrderAndAnArmsTableReplacesThem) {
  const std::string text = R"([tune]
train.lr = [2, 1]
model.hidden = [[4], [8, 8]]
[arms.a]
[arms.b.tune]
train.epochs = [3]
[arms.c.tune]
[arms.d]
train.lr = 5
)";
  EXPECT_THAT(
      tunes(text),
      ElementsAre(R"([{"train.lr":2.0,"model.hidden":[4]},{"train.lr":2.0,"model.hidden":[8,8]},)"
                  R"({"train.lr":1.0,"model.hidden":[4]},{"train.lr":1.0,"model.hidden":[8,8]}])",
                  R"([{"train.epochs":3}])", "[]", R"([{"model.hidden":[4]},{"model.hidden":[8,8]}])"));
  const Arm first = load(text).arms.front();
  EXPECT_EQ(first.settings.train.lr, 2);
  EXPECT_EQ(candidates_of(first).at(2).settings.train.lr, 1);
}

TEST_F(Grids, SetTakesAKeyOutOfTheGridOrGivesItAList) {
  const std::string text = "sweep.train.epochs = [1, 2]\ntune.train.lr = [1, 2]\n[arms.a]\ntrain.eps = 1";
  EXPECT_THAT(names(text, {"train.epochs=7"}), ElementsAre("a"));
  EXPECT_THAT(names("sweep.train.epochs = [1, 2]", {"train.epochs=7"}), ElementsAre("main"));
  EXPECT_THAT(names(text, {"sweep.train.eps=[2]", "sweep.train.epochs=[3]"}), ElementsAre("a-epochs3-eps2"));
  EXPECT_THAT(names("", {"sweep.model.arch=[cnn, mlp]"}), ElementsAre("arch_cnn", "arch_mlp"));
  EXPECT_THAT(tunes(text, {"train.lr=3"}), ElementsAre("[]", "[]"));
  EXPECT_THAT(tunes(text, {"tune={}"}), ElementsAre("[]", "[]"));
  EXPECT_THAT(tunes(text, {"arms.a.tune.train.epochs=[9]"}),
              ElementsAre(R"([{"train.lr":1.0,"train.epochs":9},{"train.lr":2.0,"train.epochs":9}])"));
}

TEST_F(Grids, MistakesGetTheirLineAndARemedy) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"tune.lr = [1]", R"(did you mean "train.lr")"},
      {"tuning.train.lr = [1]", "go in [sweep] or [tune]"},
      {"tune = [1]", "expected a table"},
      {"tune.train.lr = 1", "expected a list of the values"},
      {"sweep.train.lr = []", "expected a list of the values"},
      {"sweep.train.lr = [1, -1]", "train.lr: expected a number, at least 0, found -1"},
      {"sweep.train.lr = [1, 1.0]", "1.0 is listed twice"},
      {"tune.model.hidden = [64, 32]", "such as [[64, 32]]"},
      {"sweep.seed = [1, 2]", "all arms share it"},
      {"tune.model.arch = ['cnn']", "compare its values with [sweep]"},
      {"tune.train.precision = ['auto']", "name the value"},
      {"tune.train.accumulate = [1, 64]", "cannot be split into 64 passes"},
      {"sweep.train.accumulate = [1, 64]", "cannot be split into 64 passes"},
      {"tune.train.lr = [1]\nsweep.train.lr = [1]", "in both [sweep] and [tune]"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(error_for(text), AllOf(HasSubstr("exp.toml:2"), HasSubstr(message))) << text;
  EXPECT_THAT(error_for("sweep.train.lr = [1]\n[arms.a]\n[arms.a-lr1.sweep]"),
              HasSubstr("two arms named \"a-lr1\""));
}

TEST_F(Grids, TheSizeIsLimited) {
  std::string axes;
  for (const char* key : {"lr", "eps", "epochs", "patience"})
    axes += fmt::format("train.{} = [1, 2, 3, 4]\n", key);
  EXPECT_EQ(load("[tune]\n" + axes).arms[0].tune.size(), 256);
  EXPECT_THAT(error_for("[tune]\n" + axes + "model.freeze = [true, false]"),
              HasSubstr("exp.toml:7: [tune] has 512 combinations, and the limit is 256"));
  EXPECT_THAT(error_for("arms = {a = {}, b = {}, c = {}, d = {}, e = {}}\n[sweep]\n" + axes),
              HasSubstr("over 1024 arms"));
}

TEST_F(Grids, WarningsKnowOfEveryCandidate) {
  EXPECT_THAT(warnings_for("train.momentum = 0.9\ntune.train.optimizer = ['adam', 'sgd']"), IsEmpty());
  EXPECT_THAT(warnings_for("tune.train.momentum = [0.5, 0.9]"),
              ElementsAre(HasSubstr("exp.toml:2: no arm uses train.momentum")));
  EXPECT_THAT(warnings_for("tune.train.lr = [1, 2]\n[arms.a]\ntrain.lr = 3"),
              ElementsAre(HasSubstr("exp.toml:2: no arm uses train.lr")));
}

TEST_F(Grids, TheResolvedFileLoadsToTheSameArmsAndCandidates) {
  const Experiment first = load(R"(sweep.model.dropout = [0, 0.25]
[tune]
"train.lr" = [1e-3, 1e-7]
"augment.flip" = [[], ["x"]]
"train.class_weights" = ["balanced", [1, 2]]
[arms.a]
[arms.b.tune]
)");
  const Experiment second =
      load_experiment(scratch.write("run/experiment.toml", resolved_toml(first.arms)), {});
  ASSERT_EQ(second.arms.size(), 4);
  for (std::size_t i = 0; i < 4; ++i) {
    EXPECT_EQ(second.arms[i].name, first.arms[i].name);
    EXPECT_EQ(second.arms[i].tune.size(), i < 2 ? 8 : 0);
    EXPECT_EQ(second.arms[i].settings.tuned, i < 2);
    EXPECT_EQ(second.arms[i].tune, first.arms[i].tune);
    EXPECT_EQ(settings_to_json(second.arms[i].settings), settings_to_json(first.arms[i].settings));
  }
}

}  // namespace
}  // namespace cleanfold::test
