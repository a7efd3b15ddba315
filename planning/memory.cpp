#include "planning/memory.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "planning/unet_cost.hpp"
#include "settings/architectures.hpp"
#include "settings/scoring_memory.hpp"

namespace cleanfold::planning {
namespace {

// A GPU, or a host's memory, and the workers that share it.
struct MemoryPool {
  std::string name;
  double bytes = 0;
  int workers = 0;
};

// The pool that leaves its workers the least.
MemoryPool tightest_pool(const Plan& plan) {
  const settings::Settings::Run& run = plan.record.shared().run;
  std::size_t tasks = 0;
  for (const records::FoldKey& key : plan.chosen)
    tasks += std::max<std::size_t>(1, plan.record.trials_of(key).size());
  std::map<std::string, MemoryPool> pools;
  for (std::size_t i = 0; i < std::min(plan.ranks.size(), tasks * run.devices_per_fold); ++i) {
    const RankInfo& rank = plan.ranks[i];
    const Json gpu = run.device == "cuda" ? rank.gpus.at(plan.gpu_of_rank[i]) : Json();
    MemoryPool& pool = pools[rank.host + (gpu.is_null() ? "" : gpu.at("uuid").dump())];
    pool = {gpu.is_null() ? rank.host : fmt::format("the GPU of {}", rank.host),
            gpu.is_null() ? static_cast<double>(rank.memory_bytes) : gpu.at("memory_bytes").get<double>(),
            pool.workers + 1};
  }
  MemoryPool tightest;
  for (const auto& [key, pool] : pools) {
    if (tightest.workers == 0 || pool.bytes / pool.workers < tightest.bytes / tightest.workers)
      tightest = pool;
  }
  return tightest;
}

MemoryEstimate estimate(const settings::Settings& s, const ArmFacts& facts, const datasets::Dataset& data,
                        double gpu_bytes, bool on_gpu) {
  const std::size_t classes = data.samples.classes.size();
  // Of another network only the sum is known. In a U-Net, the largest tensor is about a seventh of it.
  NetworkCost cost =
      settings::architecture_of(s).built_in
          ? unet_cost(s, data.largest_shape.front(), classes)
          : NetworkCost{.activations = facts.activation_bytes / 4, .widest = facts.activation_bytes / 28};
  cost.parameters = static_cast<double>(facts.parameters);
  const auto values = static_cast<double>(datasets::elements_in(data.largest_shape));
  const double slices = std::min(1.0, s.train.patch.front() / static_cast<double>(data.largest_shape[1]));
  const double overlapped =
      4 * static_cast<double>(classes) * slices * values / static_cast<double>(data.largest_shape[0]);
  const double masks = on_gpu ? 0 : 3 * static_cast<double>(data.most_positions);
  return {s.train.has_any_step() ? training_bytes(s, cost, classes, on_gpu) : 0,
          window_bytes(s, cost, classes, on_gpu) + masks +
              std::min(overlapped, settings::ScoringMemory(s, classes, gpu_bytes).blending)};
}

std::string remedy_for(const settings::Settings& s, const MemoryEstimate& needed, const MemoryPool& pool) {
  if (const auto fitting = static_cast<int>(pool.bytes / needed.peak()); fitting > 0) {
    return s.run.device == "cuda" ? fmt::format("Set run.workers_per_device = {}", fitting)
                                  : fmt::format("Run {} at a time there, as with -j {}", fitting, fitting);
  }
  if (needed.training <= pool.bytes) return "Lower run.blending_gb or train.patch";
  return s.train.accumulate * s.run.devices_per_fold < s.train.batch_size
             ? fmt::format("Lower train.patch, or take one patch at a time with train.accumulate = {}",
                           s.train.batch_size / s.run.devices_per_fold)
             : "Lower train.patch";
}

bool has_folds_left(const Plan& plan, const std::string& arm) {
  return std::ranges::any_of(plan.chosen, [&](const records::FoldKey& key) {
    return key.arm == arm && !fs::exists(plan.record.files_of(key).model);
  });
}

}  // namespace

void check_memory(Plan& plan, const std::vector<const datasets::Dataset*>& datasets, bool starts_over,
                  Problems& problems) {
  if (!plan.record.samples.task->has_masks) return;
  const MemoryPool pool = plan.gpu_of_rank.empty() ? MemoryPool() : tightest_pool(plan);
  for (std::size_t i = 0; i < plan.record.arms.size(); ++i) {
    const std::string& arm = plan.record.arms[i].name;
    const settings::Settings& s = plan.record.arms[i].recipe.settings;
    const bool on_gpu = s.run.device == "cuda" || (s.run.device == "auto" && s.slurm.gpus > 0);
    const MemoryEstimate needed = plan.facts[i].memory.emplace(
        estimate(s, plan.facts[i], *datasets[i], on_gpu ? pool.bytes : 0, on_gpu));
    if (needed.peak() * pool.workers <= pool.bytes || !(starts_over || has_folds_left(plan, arm))) continue;
    problems.error(fmt::format(
        "arm \"{}\": a worker needs about {} to {}, and {} has {}{}. {}", arm,
        format_bytes(std::llround(needed.peak())), needed.training >= needed.scoring ? "train" : "score",
        pool.name, format_bytes(std::llround(pool.bytes)),
        pool.workers > 1 ? " for " + count_of(pool.workers, "worker") : "", remedy_for(s, needed, pool)));
  }
}

}  // namespace cleanfold::planning
