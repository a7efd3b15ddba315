#pragma once

#include "trainers/feed/sampler.hpp"

namespace cleanfold::trainers {

/// Cuts patches of size train.patch from samples and their masks.
class PatchSampler final : public Sampler {
 public:
  using Sampler::Sampler;

  /// One patch of each row.
  RawMicrobatch read_for_training(std::span<const int> rows, const Seeds& seeds,
                                  std::int64_t step) const override;
  Microbatch prepare(RawMicrobatch raw) const override;
  bool keep_on_device(std::int64_t) override { return false; }

  /// Calls `visit` with the sliding windows that cover a sample, `count` at a time, and their microbatch.
  void slide_over(int row, std::size_t count,
                  const std::function<void(std::span<const Window>, Microbatch)>& visit) const;

 private:
  RawMicrobatch read_windows(std::span<const int> rows, std::span<const Window> windows) const;
  std::vector<std::int64_t> patch() const {
    return {settings_.train.patch.begin(), settings_.train.patch.end()};
  }
};

}  // namespace cleanfold::trainers
