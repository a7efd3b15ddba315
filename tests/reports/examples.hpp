#pragma once

#include "base/random.hpp"
#include "folds/scoring.hpp"
#include "tasks/segmentation.hpp"
#include "tests/support/namespaces.hpp"

namespace cleanfold::test {

struct Example {
  Samples samples;
  Outputs outputs;
};

/// Classes "no" and "yes", given the probabilities of "yes".
inline Example two_classes(const std::vector<int>& labels, const std::vector<double>& yes) {
  Example example{{.labels = labels, .classes = {"no", "yes"}, .positive = 1}};
  for (int row = 0; row < std::ssize(labels); ++row) {
    example.samples.ids.push_back(std::to_string(row));
    example.outputs.rows.push_back(row);
    example.outputs.values.insert(example.outputs.values.end(), {1 - yes[row], yes[row]});
    example.outputs.losses.push_back(0);
  }
  return example;
}

/// Coarse predictions, so that there are ties, absent classes and empty masks.
inline Example random_example(const Task& task, int classes, int size, Random& random) {
  Example example{{.task = &task}};
  auto& [samples, outputs] = example;
  const auto draw = [&](int bound) { return static_cast<double>(random.below(bound)); };
  for (int number = 0; number < classes; ++number) samples.classes.push_back("c" + std::to_string(number));
  if (task.target == Target::one_class && classes == 2) samples.positive = static_cast<int>(random.below(2));
  for (int row = 0; row < size; ++row) {
    samples.ids.push_back(std::to_string(row));
    outputs.rows.push_back(row);
    outputs.losses.push_back(random.uniform());
    if (task.target == Target::one_class) samples.labels.push_back(static_cast<int>(random.below(classes)));
    if (task.has_masks) {
      std::array<std::vector<std::uint8_t>, 2> masks;
      for (int i = 0; i < 8; ++i) masks[i % 2].push_back(static_cast<std::uint8_t>(random.below(classes)));
      std::ranges::copy(measure_case(samples, masks[0], masks[1], {2, {1, 1, 4}}, {{1}, 0.1}, [] {}),
                        std::back_inserter(outputs.values));
      continue;
    }
    for (int number = 0; number < classes; ++number) {
      const double offset = task.target == Target::numbers ? 1e6 : 0;
      outputs.values.push_back(offset + draw(5) / 4);
      if (task.has_target_columns) samples.targets.push_back(offset + draw(2));
    }
  }
  return example;
}

}  // namespace cleanfold::test
