#include "trainers/feed/graph_sampler.hpp"

#include <ATen/ATen.h>

#include "datasets/cache/edges.hpp"
#include "folds/units.hpp"
#include "settings/architectures.hpp"
#include "trainers/device/transfer.hpp"

namespace cleanfold::trainers {
namespace {

at::Tensor both_ways(const std::vector<datasets::Edge>& edges) {
  const std::int64_t count = std::ssize(edges);
  at::Tensor ends = at::empty({2, 2 * count}, at::kLong);
  auto* const from = ends.mutable_data_ptr<std::int64_t>();
  auto* const to = from + 2 * count;
  for (std::int64_t i = 0; i < count; ++i) {
    from[i] = to[count + i] = edges[i][0];
    to[i] = from[count + i] = edges[i][1];
  }
  return ends;
}

}  // namespace

GraphSampler::GraphSampler(const SamplerContext& context)
    : Sampler(context),
      nodes_(inputs_.prepare(
          {.samples = send(inputs_.read(folds::first_rows(sources_.cache.rows())).samples, device_)})),
      edges_(both_ways(sources_.edges.empty() ? std::vector<datasets::Edge>()
                                              : datasets::read_edges(sources_.edges))
                 .to(device_)) {}

RawMicrobatch GraphSampler::read(std::span<const int> rows) const {
  return {{.rows = {rows.begin(), rows.end()}, .targets = targets_of(rows)},
          {.places = numbers_of(rows, [&](int row) { return samples_.cache_row(row); })}};
}

// The augmentation treats the whole graph as one sample.
RawMicrobatch GraphSampler::read_for_training(std::span<const int> rows, const Seeds& seeds,
                                              std::int64_t step) const {
  RawMicrobatch raw = read(rows);
  if (settings_.augment.noise > 0)
    raw.draws = draws_for(std::array{0}, seeds_of_step(seeds, step), nodes_.sizes());
  return raw;
}

Microbatch GraphSampler::prepare(RawMicrobatch raw) const {
  send_to_device(raw);
  at::Tensor graph = nodes_.unsqueeze(0);
  augment(settings_.augment, raw.draws, graph, nullptr);
  Microbatch& microbatch = raw.microbatch;
  microbatch.inputs = settings::architecture_of(settings_).built_in
                          ? graph[0]
                          : graph[0].clone();  // a user's model may modify it
  microbatch.named_inputs[edges_input] = edges_;
  microbatch.picked = raw.inputs.places;
  return std::move(microbatch);
}

}  // namespace cleanfold::trainers
