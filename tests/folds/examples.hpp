#pragma once

#include <algorithm>

#include "folds/split.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {

/// Ids are "s0", "s1"... and classes "c0", "c1"...
inline Samples samples_of(const std::vector<int>& labels, const std::vector<std::string>& groups = {}) {
  Samples samples{.groups = groups, .labels = labels};
  for (std::size_t i = 0; i < labels.size(); ++i) samples.ids.push_back("s" + std::to_string(i));
  for (int i = 0; i <= std::ranges::max(labels); ++i) samples.classes.push_back("c" + std::to_string(i));
  return samples;
}

/// Groups of 1 to `largest` samples that lean to one class each. Low classes are the more common.
inline Samples random_samples(std::uint64_t seed, int groups, int largest, int classes) {
  Random random(seed);
  std::vector<int> labels;
  std::vector<std::string> names;
  for (int group = 0; group < groups; ++group) {
    const auto usual = random.below(1 + random.below(classes));
    for (auto left = 1 + random.below(largest); left > 0; --left) {
      labels.push_back(static_cast<int>(random.below(4) > 0 ? usual : random.below(classes)));
      names.push_back("g" + std::to_string(group));
    }
  }
  return samples_of(labels, names);
}

inline Settings fold_settings(int k, std::int64_t seed = 0) {
  Settings settings = default_settings();
  settings.folds.k = k;
  settings.seed = seed;
  return settings;
}

inline std::vector<Split> splits_of(const Samples& samples, const Settings& settings) {
  Problems problems;
  std::vector<Split> splits = make_splits(samples, {}, settings, problems);
  problems.throw_if_errors();
  return splits;
}

/// Matches a list of one message that has each of the parts.
template <class... Parts>
auto one_message_with(Parts... parts) {
  return testing::ElementsAre(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace cleanfold::test
