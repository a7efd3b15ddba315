#pragma once

#include "base/arithmetic.hpp"
#include "trainers/feed/inputs.hpp"
#include "trainers/feed/sources.hpp"

namespace cleanfold {

/// What a sampler reads from. All of it must outlive the sampler.
struct SamplerContext {
  const Settings& settings;
  const Samples& samples;
  const Sources& sources;
  const Reader& reader;
  const Scaling& scaling;
  c10::Device device;
};

/// How rows are cut into batches and passes.
struct Batching {
  int batch_size;
  int microbatches;  // of one batch, over all members of a process group

  /// The most samples that one pass takes.
  std::size_t pass_size() const { return divide_up(batch_size, microbatches); }
};

/// Makes microbatches of rows: any thread reads them, and prepare() has the device do the rest. Targets are
/// class numbers, masks of them, or fp64 numbers [batch, outputs]; samples that have no labels get none.
///
/// This class takes each sample whole. PatchSampler and GraphSampler take them otherwise.
class Sampler {
 public:
  explicit Sampler(const SamplerContext& context);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  /// As they are trained on, with augmentation. What a sample looks like depends on the seeds, the step and
  /// its row alone.
  virtual RawMicrobatch read_for_training(std::span<const int> rows, const Seeds& seeds,
                                          std::int64_t step) const;
  /// The tensors of `raw` may be on the device already. Waits for nothing.
  virtual Microbatch prepare(RawMicrobatch raw) const;
  /// As they are scored.
  Microbatch whole(std::span<const int> rows) const { return prepare(read(rows)); }
  /// On the host.
  at::Tensor targets_of(std::span<const int> rows) const;

  /// For training on, or scoring, this many rows.
  virtual Batching batching(std::size_t rows) const;
  /// Whether a microbatch holds only its own samples. If not, there is nothing to read ahead, and a sample
  /// has no features of its own to keep.
  virtual bool reads_each_sample() const { return true; }
  /// Keeps whole samples on the device from now on, if they take no more than `room` bytes. No value changes.
  virtual bool keep_on_device(std::int64_t room) { return inputs_.keep_on_device(room); }

  /// A sample's lengths, without its channels.
  std::vector<std::int64_t> grid_of(int row) const;

 protected:
  virtual RawMicrobatch read(std::span<const int> rows) const;
  static Seeds seeds_of_step(const Seeds& seeds, std::int64_t step);
  AugmentationDraws draws_for(std::span<const int> rows, const Seeds& of_step, c10::IntArrayRef grid) const;
  void send_to_device(RawMicrobatch& raw) const;

  const Settings& settings_;
  const Samples& samples_;
  const Sources& sources_;
  c10::Device device_;
  Inputs inputs_;
};

}  // namespace cleanfold
