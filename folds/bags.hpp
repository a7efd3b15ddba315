#pragma once

#include <span>

#include "base/problems.hpp"
#include "tasks/samples.hpp"

// With data.bags, each group is trained and scored as a whole. One of its samples, its leader, stands for it
// in batches and in Outputs.
namespace cleanfold::folds {

class Bags {
 public:
  /// A sample without a group is a bag by itself.
  explicit Bags(const tasks::Samples& samples);

  /// The first sample of the bag that has the bag's label.
  int leader_of(int row) const { return leaders_[bag_of_[row]]; }
  /// The samples of the bag that `row` is in, ascending.
  const std::vector<int>& members_of(int row) const { return members_[bag_of_[row]]; }
  /// The leaders of the bags that `rows` make up, in the order of their first members, which no label
  /// changes.
  std::vector<int> leaders_of(std::span<const int> rows) const;
  /// The members of these leaders' bags, ascending.
  std::vector<int> members_of(std::span<const int> leaders) const;
  std::size_t size() const { return leaders_.size(); }
  std::size_t largest() const;

  /// One sample for each bag, in the order of their first members, so that folds can be balanced by bags.
  /// Bags that share copies of an image count as copies.
  tasks::Samples as_samples(const tasks::Samples& samples) const;
  /// The index in as_samples() of the bag that `row` is in.
  int index_of(int row) const { return bag_of_[row]; }

 private:
  std::vector<int> bag_of_, leaders_;
  std::vector<std::vector<int>> members_;
};

/// Of two classes, whether `label` is the positive one and `other` is not; else whether it is the higher.
bool outranks(const tasks::Samples& samples, int label, int other);

/// Reports data without groups, and bags without one label. `labelled` is empty if all samples are.
void check_bags(const tasks::Samples& samples, const std::vector<bool>& labelled, const std::string& source,
                Problems& problems);

}  // namespace cleanfold::folds
