#pragma once

#include "trainers/feed/bag_sampler.hpp"
#include "trainers/feed/graph_sampler.hpp"
#include "trainers/feed/patch_sampler.hpp"

namespace cleanfold::trainers {

inline std::unique_ptr<Sampler> make_sampler(const SamplerContext& context) {
  if (context.sources.masks) return std::make_unique<PatchSampler>(context);
  if (context.settings.is_graph()) return std::make_unique<GraphSampler>(context);
  if (context.settings.data.bags) return std::make_unique<BagSampler>(context);
  return std::make_unique<Sampler>(context);
}

}  // namespace cleanfold::trainers
