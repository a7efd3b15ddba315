#pragma once

#include "folds/bags.hpp"
#include "trainers/feed/sampler.hpp"

namespace cleanfold::trainers {

/// Each row is the leader of a bag, and brings the bag's samples into the microbatch.
class BagSampler final : public Sampler {
 public:
  explicit BagSampler(const SamplerContext& context) : Sampler(context), bags_(samples_) {}

  /// For training, draws at most train.bag_size samples of each bag. A bag's covariates are the mean of all
  /// its samples'.
  Selection select(std::span<const int> rows, const std::optional<Seeds>& of_step) const override;
  Microbatch for_scoring(std::span<const int> rows, Model& model, Precision precision) const override;
  Batching batching(std::size_t rows) const override;

 private:
  folds::Bags bags_;
};

}  // namespace cleanfold::trainers
