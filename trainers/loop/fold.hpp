#pragma once

#include "records/run_record.hpp"
#include "trainers/device/process_group.hpp"
#include "trainers/feed/covariates.hpp"
#include "trainers/feed/sampler.hpp"

namespace cleanfold::trainers {

/// A fold's inputs and components, initialised in member order. Only the model's weights and the
/// choice of components change afterwards.
struct Fold {
  Fold(records::Job order, Link& supervisor);

  double weight_of(std::span<const int> rows) const;
  std::vector<std::string> ids_of(std::span<const int> rows) const;
  /// The provenance of the pretrained weights, plus this fold's training and validation samples.
  checkpoints::Provenance provenance() const;
  /// The thresholds that metrics.threshold gives, with these outputs for the validation rows.
  std::vector<double> thresholds(const tasks::Outputs& validation) const;
  /// The batching of the training rows.
  Batching batching() const { return sampler->batching(rows.train.size()); }

  records::Job job;
  Link& link;
  records::RunRecord run;
  const records::Recipe& recipe;
  std::optional<records::Tuning> tuned;
  std::optional<records::FinalChoices> choices;
  settings::Settings settings;
  records::FoldFiles files;
  Seeds seeds;
  folds::FoldRows samples;  // of each part
  folds::FoldRows rows;     // what is batched and scored: those samples, or the leaders of their bags
  c10::Device device;
  std::unique_ptr<ProcessGroup> process_group;
  Sources sources;
  std::optional<records::MaskInference> inference;  // if the task has masks
  Reader reader;
  CovariateCoding covariates;
  ModelSpec spec;
  std::unique_ptr<Model> model;
  checkpoints::Provenance inherited;  // of the pretrained weights
  bool keeps_outliers = false;        // true if training began with a scaling that included outliers
  Scaling scaling;
  std::unique_ptr<Sampler> sampler;
  std::unique_ptr<Objective> objective;

 private:
  std::vector<int> training_rows_of_cache() const;
  std::optional<records::MaskInference> fit_inference();
  Scaling load_weights();
};

}  // namespace cleanfold::trainers
