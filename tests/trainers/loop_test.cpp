#include <numeric>

#include "tests/support/fixtures.hpp"
#include "trainers/amp/scaler.hpp"
#include "trainers/health/divergence.hpp"
#include "trainers/loop/batches.hpp"

namespace cleanfold::test {
namespace {

TEST(Scaler, FollowsPyTorchOverScriptedOverflows) {
  const Json scripts = read_json(test::reference_dir("trainers") / "scaler.json");
  ASSERT_EQ(scripts.size(), 3);
  for (const Json& script : scripts) {
    const Settings::Scaler settings{script.at("init_scale"), script.at("growth_factor"),
                                    script.at("backoff_factor"), 1e-30, script.at("growth_interval")};
    Scaler scaler = Scaler::fresh(settings);
    for (std::size_t step = 0; step < script.at("scales").size(); ++step) {
      scaler = Json::parse(json_line(scaler));  // as through a checkpoint
      scaler.update(script.at("overflows").at(step), settings);
      ASSERT_EQ(scaler.scale, script.at("scales").at(step).get<float>()) << "step " << step;
    }
  }
}

TEST(Batches, EachEpochHasEveryRowOnceAndPartsCoverEachBatch) {
  Random random(3);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<int> rows(1 + random.below(60));
    std::iota(rows.begin(), rows.end(), 100);
    const int size = 1 + static_cast<int>(random.below(12));
    const int microbatches = 1 + static_cast<int>(random.below(5));
    BatchOrder order(rows, size, {trial});
    std::vector<int> seen;
    for (std::int64_t step = order.steps_per_pass(); step < 2 * order.steps_per_pass(); ++step) {
      const auto batch = order.rows_at(step);
      EXPECT_TRUE(batch.size() > 1 || size == 1 || rows.size() == 1);
      for (const auto microbatch : split_batch(batch, size, microbatches)) {
        EXPECT_LE(std::ssize(microbatch), microbatch_size(size, microbatches) + 1);
        EXPECT_TRUE(microbatch.size() > 1 || microbatch_size(size, microbatches) == 1 || batch.size() == 1);
        seen.insert(seen.end(), microbatch.begin(), microbatch.end());
      }
    }
    std::ranges::sort(seen);
    EXPECT_EQ(seen, rows);
  }
}

TEST(Batches, ALoneSampleThatIsLeftOutChangesFromPassToPass) {
  BatchOrder order({0, 1, 2, 3, 4}, 2, {1}, BatchOrder::LoneSample::left_out);
  std::set<int> seen;
  for (std::int64_t step = 0; step < 20; ++step) {
    const auto batch = order.rows_at(step);
    EXPECT_EQ(batch.size(), 2);
    seen.insert(batch.begin(), batch.end());
  }
  EXPECT_EQ(seen.size(), 5);
}

TEST(Batches, ABalancedPassHasEquallyManyOfEachClassAndRepeatsRowsEvenly) {
  for (int trial = 0; trial < 100; ++trial) {
    Random random(trial);
    std::vector<int> labels = {0, 2, 3}, rows = {0, 1, 2};  // class 1 has no sample
    while (random.below(40) != 0) {
      rows.push_back(static_cast<int>(rows.size()));
      labels.push_back(random.below(5) == 0 ? 2 : 0);
    }
    BatchOrder order(rows, 4, {trial});
    order.balance(labels);
    std::map<int, int> of_class;
    std::vector<int> of_row(rows.size());
    for (std::int64_t step = 0; step < order.steps_per_pass(); ++step) {
      for (const int row : order.rows_at(step)) {
        ++of_class[labels[row]];
        ++of_row[row];
      }
    }
    EXPECT_EQ(of_class[0] + of_class[2] + of_class[3], rows.size());
    for (const int row : rows) {
      EXPECT_NEAR(of_class[labels[row]], static_cast<double>(rows.size()) / 3, 0.7);
      const auto size = static_cast<double>(std::ranges::count(labels, labels[row]));
      EXPECT_NEAR(of_row[row], of_class[labels[row]] / size, 0.999);
    }
  }
}

TEST(Batches, DependOnTheStepAndNotOnTheStepsBefore) {
  std::vector<int> rows(50);
  std::iota(rows.begin(), rows.end(), 0);
  const auto copy = [](std::span<const int> batch) { return std::vector(batch.begin(), batch.end()); };
  BatchOrder walked(rows, 10, {1});
  const auto first = copy(walked.rows_at(2));
  EXPECT_EQ(copy(walked.rows_at(7)), copy(BatchOrder(rows, 10, {1}).rows_at(7)));
  EXPECT_NE(copy(walked.rows_at(7)), first);
}

// The step at which these losses are called a divergence, or -1.
int alarm_in(const std::vector<double>& losses) {
  DivergenceDetector detector;
  for (int step = 0; step < std::ssize(losses); ++step) {
    detector = Json::parse(json_line(detector));
    if (detector.observe(step, losses[step], std::log(2), 100)) return step;
  }
  return -1;
}

TEST(Divergence, IsRaisedForARunawayLoss) {
  EXPECT_EQ(alarm_in({0.16, 8, 22, 52, 415, 17203}), 4);
  EXPECT_EQ(alarm_in({0.7, 0.5, 1e9}), 2);
  std::vector<double> plateau = {0.7, 900};
  plateau.resize(30, 800);
  EXPECT_EQ(alarm_in(plateau), 20);
  EXPECT_EQ(alarm_in({0.7, 20, 0.5, 40, 0.1, 300}), 5) << "an oscillation is one rise";
}

TEST(Divergence, IsNotRaisedForSpikesOrALargeStart) {
  EXPECT_EQ(alarm_in({0.7, 9, 25, 14, 6, 1, 0.5}), -1);
  EXPECT_EQ(alarm_in({0.7, 1e-6, 1e-6, 500, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 500, 400}), -1);
  EXPECT_EQ(alarm_in({0.7, 12.6, 1526, 26, 1036, 3, 0.4}), -1);
  EXPECT_EQ(alarm_in({5000, 9000, 7000, 3000}), -1);
  EXPECT_EQ(alarm_in({-3, -40, -500, -9000}), -1);
}

}  // namespace
}  // namespace cleanfold::test
