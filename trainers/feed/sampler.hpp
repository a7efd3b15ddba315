#pragma once

#include "trainers/feed/inputs.hpp"
#include "trainers/feed/sources.hpp"

namespace cleanfold::trainers {

/// A sampler's dependencies. All of them must outlive the sampler.
struct SamplerContext {
  const settings::Settings& settings;
  const tasks::Samples& samples;
  const Sources& sources;
  const Reader& reader;
  const Scaling& scaling;
  c10::Device device;
  at::Tensor covariates;  // see CovariateCoding::apply()
};

/// How rows are split into batches and microbatches.
struct Batching {
  int batch_size;
  int microbatches;  // per batch, over all members of a process group
};

/// A microbatch without its inputs, on the host, and the samples that those are.
struct Selection {
  Microbatch microbatch;
  std::vector<int> samples;
};

/// Turns rows into microbatches: any thread can read the rows, and prepare() does the rest on the device.
/// Targets are class indices, masks of class indices, or fp64 values [batch, outputs]. Unlabelled samples
/// have no targets.
///
/// This base class reads whole samples. PatchSampler reads patches, GraphSampler a whole graph, and
/// BagSampler all samples of each row's bag.
class Sampler {
 public:
  explicit Sampler(const SamplerContext& context);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  /// Reads rows for training, with augmentation. A sample's result depends only on the seeds, the step and
  /// its row.
  virtual RawMicrobatch read_for_training(std::span<const int> rows, const Seeds& seeds,
                                          std::int64_t step) const;
  /// The tensors of `raw` may be on the device already. Does not synchronise with the device.
  virtual Microbatch prepare(RawMicrobatch raw) const;
  /// Whole samples without augmentation, for scoring.
  Microbatch whole(std::span<const int> rows) const { return prepare(read(rows)); }
  /// Like whole(), but where that could take too much memory, the network has been applied in pieces.
  virtual Microbatch for_scoring(std::span<const int> rows, Model&, Precision) const { return whole(rows); }
  /// The inputs of single samples, without augmentation.
  at::Tensor inputs_of(std::span<const int> samples) const;
  /// What these rows give for scoring or, with the seeds of a step, for training.
  virtual Selection select(std::span<const int> rows, const std::optional<Seeds>& of_step) const;
  static Seeds seeds_of_step(const Seeds& seeds, std::int64_t step);
  /// The result is on the host.
  at::Tensor targets_of(std::span<const int> rows) const;

  /// The batching for training on, or scoring, this many rows.
  virtual Batching batching(std::size_t rows) const;
  /// Whether a microbatch holds only its own samples. If not (a graph), there is nothing to prefetch, and a
  /// frozen body's features cannot be cached per sample.
  virtual bool reads_each_sample() const { return true; }
  /// Keeps whole samples on the device from now on, if they fit in `room` bytes. Results do not change.
  virtual bool keep_on_device(std::int64_t room) { return inputs_.keep_on_device(room); }

  /// A sample's spatial shape, without the channel axis.
  std::vector<std::int64_t> grid_of(int row) const;

 protected:
  virtual RawMicrobatch read(std::span<const int> rows) const;
  AugmentationDraws draws_for(std::span<const int> rows, const Seeds& of_step, c10::IntArrayRef grid) const;
  void send_to_device(RawMicrobatch& raw) const;

  const settings::Settings& settings_;
  const tasks::Samples& samples_;
  const Sources& sources_;
  c10::Device device_;
  Inputs inputs_;
  at::Tensor covariates_;
};

}  // namespace cleanfold::trainers
