#include "tasks/ranking.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::tasks {

bool belongs_to(const Samples& samples, int row, int label) {
  return samples.labels.empty() ? samples.targets_of(row)[label] == 1 : samples.labels[row] == label;
}

bool is_known(const Samples& samples, int row, int label) {
  return samples.targets.empty() || !std::isnan(samples.targets[row * samples.classes.size() + label]);
}

std::vector<Ranked> rank_for(const Samples& samples, const Outputs& outputs, int label) {
  std::vector<Ranked> ranking;
  const std::vector<double>& scores = ranking_scores(outputs);
  ranking.reserve(outputs.rows.size());
  for (int i = 0; i < std::ssize(outputs.rows); ++i) {
    if (!is_known(samples, outputs.rows[i], label)) continue;
    ranking.push_back(
        {scores[i * samples.classes.size() + label], i, belongs_to(samples, outputs.rows[i], label)});
  }
  std::ranges::sort(ranking, std::greater(), &Ranked::score);
  return ranking;
}

std::vector<Threshold> thresholds_of(const std::vector<Ranked>& ranking) {
  std::vector<Threshold> thresholds;
  Threshold passed;
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    ++(ranking[i].positive ? passed.true_positives : passed.false_positives);
    if (i + 1 == ranking.size() || ranking[i + 1].score != ranking[i].score) thresholds.push_back(passed);
  }
  return thresholds;
}

}  // namespace cleanfold::tasks
