#include "trainers/loop/loader.hpp"

#include <ATen/Parallel.h>
#include <c10/core/thread_pool.h>

#include "base/log.hpp"
#include "trainers/device/gpu.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::size_t batches_ahead = 3;

}  // namespace

Loader::Loader(Fold& fold, const FrozenBody& frozen)
    : fold_(fold),
      frozen_(frozen),
      order_(fold.rows.train, fold.batching().batch_size, fold.seeds,
             fold.settings.train.steps ? BatchOrder::LoneSample::left_out : BatchOrder::LoneSample::joins),
      mean_weight_(fold.weight_of(fold.rows.train) / static_cast<double>(fold.rows.train.size())) {
  if (fold.settings.train.balances_samples()) order_.balance(fold.run.samples.labels);
  if (fold.device.is_cuda() && !frozen.applies() && fold.sampler->reads_each_sample())
    thread_ = std::make_unique<c10::ThreadPool>(1, -1, at::init_num_threads);
}

Loader::~Loader() = default;

Batch Loader::take(std::int64_t step) {
  const ProfilerRange range("data");
  if (!thread_) return read(step, order_.rows_at(step), /*for_diagnosis=*/false);
  if (!ahead_.empty() && ahead_.front().first != step) ahead_.clear();
  while (ahead_.size() <= batches_ahead) {
    const std::int64_t later = step + std::ssize(ahead_);
    const std::span<const int> rows = order_.rows_at(later);
    const auto task = std::make_shared<std::packaged_task<Batch()>>(
        [this, later, rows = std::vector(rows.begin(), rows.end())] { return read(later, rows, false); });
    ahead_.emplace_back(later, task->get_future());
    thread_->run([task] { (*task)(); });
  }
  Batch batch = ahead_.front().second.get();
  ahead_.pop_front();
  return batch;
}

Batch Loader::read(std::int64_t step, std::span<const int> rows, bool for_diagnosis) const {
  const auto count = static_cast<double>(rows.size());
  Batch batch{{rows.begin(), rows.end()}, {}, mean_weight_ * count / fold_.weight_of(rows)};
  const auto runs = split_batch(rows, fold_.batching().batch_size, fold_.batching().microbatches);
  Random seeds(fold_.seeds.of("step", step));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::uint64_t seed = seeds.next();
    if (!for_diagnosis && !fold_.process_group->takes(i)) continue;
    batch.microbatches.push_back(frozen_.applies() && !for_diagnosis
                                     ? frozen_.read(runs[i], Sampler::seeds_of_step(fold_.seeds, step))
                                     : fold_.sampler->read_for_training(runs[i], fold_.seeds, step));
    Microbatch& microbatch = batch.microbatches.back().microbatch;
    // Uses the mean weight, as the samples' own class weights would cancel out in a batch of one class.
    microbatch.weight = mean_weight_ * static_cast<double>(runs[i].size());
    microbatch.share = static_cast<double>(runs[i].size()) / count;
    microbatch.seed = seed;
  }
  return batch;
}

Microbatch Loader::prepare(RawMicrobatch raw) const {
  return raw.microbatch.inputs_are_features ? frozen_.prepare(std::move(raw))
                                            : fold_.sampler->prepare(std::move(raw));
}

std::vector<Microbatch> Loader::prepared(Batch batch) const {
  std::vector<Microbatch> microbatches;
  for (RawMicrobatch& raw : batch.microbatches) microbatches.push_back(prepare(std::move(raw)));
  return microbatches;
}

std::vector<Microbatch> Loader::microbatches_at(std::int64_t step) {
  return prepared(take(step));
}

std::vector<Microbatch> Loader::microbatches_for_diagnosis(std::int64_t step) {
  return prepared(read(step, order_.rows_at(step), /*for_diagnosis=*/true));
}

// Uses at most a quarter of the free memory: CUDA graphs, replays and other workers need memory too.
void Loader::keep_samples_on_gpu() {
  if (!thread_ || !fold_.settings.cuda.resident) return;
  if (!fold_.sampler->keep_on_device(gpu::memory(fold_.device).free / 4 /
                                     fold_.settings.run.workers_per_device))
    return;
  log::info("the samples are kept on the GPU");
  thread_.reset();
  ahead_.clear();
}

}  // namespace cleanfold::trainers
