#include "folds/thresholds.hpp"

#include "base/random.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using Kind = settings::ThresholdRule::Kind;

// Scores with many ties, which are higher for positives.
struct Validation {
  explicit Validation(std::uint64_t seed) {
    Random random(seed);
    for (int row = 0; row < 2 || random.below(20) != 0; ++row) {
      const int label = samples.labels.emplace_back(row < 2 ? row : static_cast<int>(random.below(2)));
      const double p = static_cast<double>(1 + 2 * label + random.below(7)) / 10;
      samples.ids.push_back(std::to_string(row));
      outputs.rows.push_back(row);
      outputs.values.insert(outputs.values.end(), {1 - p, p});
    }
  }

  double chosen(Kind kind, double value = 0) const {
    settings::Settings settings{};
    settings.metrics.threshold = {kind, value};
    return choose_thresholds(samples, settings, {outputs.rows, std::array{1.0, 1.0}, outputs}).at(0);
  }

  // The sensitivity for label 1, and the specificity for label 0.
  double rate(int label, double threshold) const {
    const auto is_right = [&](int row) {
      return samples.labels[row] == label && (outputs.values[2 * row + 1] >= threshold) == (label == 1);
    };
    return static_cast<double>(std::ranges::count_if(outputs.rows, is_right)) /
           static_cast<double>(std::ranges::count(samples.labels, label));
  }

  Samples samples{.classes = {"no", "yes"}, .positive = 1, .task = &task_named("classification")};
  tasks::Outputs outputs;
};

TEST(Thresholds, NoOtherThresholdMeetsTheRuleBetter) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Validation data(seed);
    const double youden = data.chosen(Kind::youden);
    const std::array reaching = {data.chosen(Kind::specificity, 0.8), data.chosen(Kind::sensitivity, 0.8)};
    for (int step = 0; step < 10; ++step) {
      const double other = 0.05 + 0.1 * step;
      EXPECT_GE(data.rate(0, youden) + data.rate(1, youden) + 1e-12,
                data.rate(0, other) + data.rate(1, other));
      for (const int label : {0, 1}) {
        EXPECT_GE(data.rate(label, reaching.at(label)), 0.8);
        EXPECT_TRUE(data.rate(label, other) < 0.8 ||
                    data.rate(1 - label, reaching.at(label)) >= data.rate(1 - label, other));
      }
    }
  }
}

}  // namespace
}  // namespace cleanfold::test
