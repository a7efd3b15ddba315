#pragma once

#include "folds/records/run_record.hpp"
#include "trainers/device/team.hpp"
#include "trainers/tasks/inputs.hpp"
#include "trainers/tasks/pass.hpp"

namespace cleanfold {

/// All that a fold is given, set up in the order of the members. Only the model's weights change afterwards.
struct Fold {
  Fold(Job order, Link& supervisor);

  /// The samples of `rows` as one part of a batch of total weight `batch_weight` (0: the part is the batch).
  Part make_part(std::span<const int> rows, std::uint64_t seed, double batch_weight = 0) const;
  double weight_of(std::span<const int> rows) const;
  std::vector<int> labels_of(std::span<const int> rows) const;
  std::vector<std::string> ids_of(std::span<const int> rows) const;
  /// The passes that one batch is split into, over all members.
  int parts_per_batch() const { return settings.train.accumulate * team->size(); }

  Job job;
  Link& link;
  RunRecord run;
  const Recipe& recipe;
  const Settings& settings;
  FoldFiles files;
  Seeds seeds;
  FoldRows rows;
  c10::Device device;
  std::unique_ptr<Team> team;
  SampleCache cache;
  ModelSpec spec;
  std::unique_ptr<Model> model;
  Scaling scaling;
  Inputs inputs;
  Objective objective;

 private:
  Scaling load_weights();
};

}  // namespace cleanfold
