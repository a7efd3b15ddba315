#pragma once

#include "trainers/feed/sampler.hpp"

namespace cleanfold::trainers {

/// Gives every microbatch the whole graph, which stays on the device. A microbatch's rows select the nodes
/// that count in the loss.
class GraphSampler final : public Sampler {
 public:
  explicit GraphSampler(const SamplerContext& context);

  RawMicrobatch read_for_training(std::span<const int> rows, const Seeds& seeds,
                                  std::int64_t step) const override;
  Microbatch prepare(RawMicrobatch raw) const override;
  Batching batching(std::size_t rows) const override { return {static_cast<int>(rows), 1}; }
  bool reads_each_sample() const override { return false; }
  bool keep_on_device(std::int64_t) override { return false; }

 private:
  RawMicrobatch read(std::span<const int> rows) const override;

  at::Tensor nodes_, edges_;
};

}  // namespace cleanfold::trainers
