#include "folds/balance.hpp"

#include <cmath>
#include <ctime>

#include "base/json.hpp"
#include "folds/numbering.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

struct Imbalance {
  double objective = 0;  // scikit-learn's: the mean over classes of the deviation of their fractions by fold
  double worst_share = 0;
  double mean_share = 0;
  double size_spread = 0;
};

Imbalance imbalance_of(const Samples& samples, const Split& split, int k) {
  const auto classes = static_cast<double>(samples.classes.size());
  std::vector<std::vector<double>> counts(samples.classes.size(), std::vector<double>(k));
  std::vector<double> totals(samples.classes.size());
  std::vector<double> sizes(k);
  for (std::size_t i = 0; i < split.size(); ++i) {
    ++counts[samples.labels[i]][split[i]];
    ++totals[samples.labels[i]];
    ++sizes[split[i]];
  }
  Imbalance found{.size_spread = std::ranges::max(sizes) - std::ranges::min(sizes)};
  for (std::size_t label = 0; label < counts.size(); ++label) {
    double variance = 0;
    for (int fold = 0; fold < k; ++fold) {
      variance += std::pow(counts[label][fold] / totals[label] - 1.0 / k, 2) / k;
      const double off =
          std::abs(counts[label][fold] / sizes[fold] - totals[label] / static_cast<double>(split.size()));
      found.worst_share = std::max(found.worst_share, off);
      found.mean_share += off / k / classes;
    }
    found.objective += std::sqrt(variance) / classes;
  }
  return found;
}

double median_of(std::vector<Imbalance> runs, double Imbalance::* measure) {
  std::ranges::sort(runs, {}, measure);
  return runs[runs.size() / 2].*measure;
}

// Class shares and fold sizes pull against each other, so no split equals scikit-learn's best run in each.
TEST(Balance, IsAtLeastAsGoodAsScikitLearnsOnRealData) {
  CLEANFOLD_NEEDS_DATA();
  for (const std::string name : {"chest-xray", "parkinsons", "flowers"}) {
    const Json table = read_json(reference_dir("folds") / (name + ".json"));
    const auto column = [&](const char* role) {
      return table["columns"][table[role].get<std::string>()].get<std::vector<std::string>>();
    };
    const Samples samples = samples_of(number_texts(column("label")).numbers, column("group"));
    for (const auto& [folds, references] : table["splits"].items()) {
      const int k = std::stoi(folds);
      std::vector<Imbalance> theirs;
      for (const Json& split : references) theirs.push_back(imbalance_of(samples, split.get<Split>(), k));
      for (int seed = 0; seed < 20; ++seed) {
        SCOPED_TRACE(name + ", k = " + folds + ", seed " + std::to_string(seed));
        const Imbalance ours = imbalance_of(samples, splits_of(samples, fold_settings(k, seed))[0], k);
        EXPECT_LE(ours.objective, std::ranges::min(theirs, {}, &Imbalance::objective).objective + 1e-12);
        EXPECT_LE(ours.worst_share, median_of(theirs, &Imbalance::worst_share) + 1e-12);
        EXPECT_LE(ours.mean_share, median_of(theirs, &Imbalance::mean_share) + 1e-12);
        EXPECT_LE(ours.size_spread, median_of(theirs, &Imbalance::size_spread) + 1);
      }
    }
  }
}

TEST(Balance, FindsAnEvenSplitThatLargestFirstMisses) {
  const std::vector<Group> groups{{30}, {30}, {20}, {20}, {20}};
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const auto parts = balance_groups(groups, {.shares = {1, 1}}, random);
    EXPECT_THAT(parts, testing::AnyOf(std::vector{0, 0, 1, 1, 1}, std::vector{1, 1, 0, 0, 0}));
  }
}

TEST(Balance, SpreadsLabelsThatOverlap) {
  std::vector<Group> groups;
  for (int i = 0; i < 60; ++i) groups.push_back({1, {{0, i % 2}, {1, i % 5 == 0}, {3, i % 20 == 0}}});
  Random random(0);
  const auto parts = balance_groups(groups, {.shares = {1, 1, 1}}, random);
  std::vector<std::vector<int>> counts(3, std::vector<int>(4));
  for (int i = 0; i < 60; ++i) {
    for (const auto [stratum, count] : groups[i].counts) counts[parts[i]][stratum] += count;
  }
  EXPECT_THAT(counts, testing::Each(std::vector{10, 4, 0, 1}));
}

TEST(Balance, LeavesNoPartEmptyHoweverSmallItsShare) {
  Random random(0);
  EXPECT_THAT(balance_groups({{50}, {40}, {60}}, {.shares = {999, 1}}, random),
              testing::ElementsAre(0, 1, 0));
}

TEST(Balance, SplitsAHundredThousandGroupsEvenlyAndQuickly) {
  const Samples samples = random_samples(0, 100'000, 5, 10);
  const std::clock_t start = std::clock();
  const Split split = splits_of(samples, fold_settings(5))[0];
  EXPECT_LT(std::clock() - start, 5 * CLOCKS_PER_SEC);  // with room for a debug build
  const Imbalance imbalance = imbalance_of(samples, split, 5);
  EXPECT_LE(imbalance.size_spread, 5);
  EXPECT_LT(imbalance.worst_share, 1e-4);
}

}  // namespace
}  // namespace cleanfold::test
