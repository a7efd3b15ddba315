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

  /// The part of a sample that is used: all of it, or what preprocess.crop leaves. Windows are relative to
  /// it.
  Window box_of(int row) const { return inputs_.box_of(row); }
  /// Where the case's original grid lies, relative to that box.
  datasets::Placement placement_of(int row) const;
  std::vector<std::int64_t> patch() const {
    return {settings_.train.patch.begin(), settings_.train.patch.end()};
  }
  /// Without augmentation.
  Microbatch windows_of(int row, std::span<const Window> windows) const {
    return prepare(read_windows(std::vector(windows.size(), row), windows));
  }

 private:
  RawMicrobatch read_windows(std::span<const int> rows, std::span<const Window> windows) const;
};

}  // namespace cleanfold::trainers
