#include "planning/resolve.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::planning {
namespace {

// A GPU's worker needs few threads, and more only compete with the other ranks of its node.
constexpr int most_threads_with_a_gpu = 8;

// FLOPs of one training step. A core does this many in about the time of the shortest possible GPU step.
constexpr double most_flops_for_the_cpu = 10e6;

// True only for rows of features, where no arm added later can be an image network that needs a GPU.
bool is_faster_on_the_cpu(const Plan& plan) {
  for (std::size_t i = 0; i < plan.record.arms.size(); ++i) {
    const records::Recipe& recipe = plan.record.arms[i].recipe;
    const settings::Settings& settings = recipe.settings;
    const bool is_plain_mlp = settings::architecture_of(settings).built_in &&
                              plan.facts.at(i).layout.shape.size() == 1 && !settings.is_graph() &&
                              recipe.tune.empty();
    const bool is_meant_for_gpus = settings.train.precision == "fp16" || settings.train.precision == "bf16" ||
                                   settings.run.workers_per_device > 1 || settings.run.devices_per_fold > 1;
    const double flops = 6.0 * static_cast<double>(plan.facts[i].parameters) * settings.train.batch_size;
    if (!is_plain_mlp || is_meant_for_gpus || flops > most_flops_for_the_cpu) return false;
  }
  return true;
}

std::vector<RankInfo> local_ranks(const settings::Settings::Run& run, std::optional<int> jobs,
                                  std::size_t folds, const Json& gpus) {
  const int devices_per_fold = run.devices_per_fold;
  const int room = run.device == "cuda" ? static_cast<int>(gpus.size()) * run.workers_per_device
                                        : usable_cores() / run.threads.value_or(1);
  const int folds_at_once = std::clamp(room / devices_per_fold, 1, static_cast<int>(folds));
  std::vector<RankInfo> ranks(jobs.value_or(folds_at_once * devices_per_fold), RankInfo::here(gpus));
  return ranks;
}

int oldest_capability(const Plan& plan) {
  int oldest = INT_MAX;
  for (std::size_t rank = 0; rank < plan.ranks.size(); ++rank) {
    oldest = std::min(oldest, plan.ranks[rank].gpus.at(plan.gpu_of_rank[rank]).at("capability").get<int>());
  }
  return oldest;
}

// PyTorch checks this only in Python. LibTorch would fail in the first convolution without giving the reason.
void check_cudnn(const Plan& plan, Problems& problems) {
  const Json cudnn = plan.versions.contains("cudnn") ? plan.versions.at("cudnn") : Json();
  const int capability = oldest_capability(plan);
  if (!cudnn.is_string() || std::stoi(cudnn.get<std::string>()) < 91100 || capability >= 75) return;
  problems.error(fmt::format(
      "run.device: cuDNN from 9.11 on does not run on a GPU of compute capability {}.{}; use other "
      "GPUs, or a cleanfold with cuDNN 9.10, as ./dev build --cuda makes it",
      capability / 10, capability % 10));
}

void warn_of_emulation(const Plan& plan, Problems& problems) {
  for (const std::string precision : {"bf16", "fp16"}) {
    const auto uses = [&](const records::ArmRecord& arm) {
      return arm.recipe.settings.train.precision == precision;
    };
    const auto lacking =
        std::ranges::find_if(plan.ranks, [&](const RankInfo& rank) { return !rank.computes_in(precision); });
    if (lacking == plan.ranks.end() || std::ranges::none_of(plan.record.arms, uses)) continue;
    problems.warn(
        fmt::format("train.precision: the processor of {} has no instructions for {}, so training will be "
                    "slower than in \"fp32\"",
                    lacking->host, precision));
  }
}

// Rows of features, and the regression output of a user's model, may be unscaled. bf16 has 8 significant
// bits, so it rounds the years 1990 to 2020 to four values, and fp16 overflows above 65504.
bool needs_fp32(const records::Recipe& recipe, const ArmFacts& facts) {
  return facts.layout.shape.size() == 1 ||
         (recipe.settings.data.task->has_units && !recipe.standardizes_targets());
}

void resolve_precision(Plan& plan, const std::optional<records::RunRecord>& earlier, bool on_gpu,
                       Problems& problems) {
  const int capability = on_gpu ? oldest_capability(plan) : 0;
  std::string automatic = capability >= 80 ? "bf16" : capability >= 70 ? "fp16" : "fp32";
  // A new arm takes the earlier arms' automatic precision, unless their data or model forced it to fp32.
  for (const records::ArmRecord& arm : earlier ? earlier->arms : std::vector<records::ArmRecord>()) {
    if (arm.recipe.automatic_precision && !needs_fp32(arm.recipe, plan.facts.front()))
      automatic = arm.recipe.settings.train.precision;
  }
  for (std::size_t i = 0; i < plan.record.arms.size(); ++i) {
    records::ArmRecord& arm = plan.record.arms[i];
    std::string& precision = arm.recipe.settings.train.precision;
    arm.recipe.automatic_precision = precision == "auto";
    const records::ArmRecord* before = earlier ? earlier->find_arm(arm.name) : nullptr;
    if (before != nullptr && before->recipe.automatic_precision &&
        before->recipe.standardizes_targets() == arm.recipe.standardizes_targets())
      resolve(precision, before->recipe.settings.train.precision);
    resolve(precision, needs_fp32(arm.recipe, plan.facts.at(i)) ? "fp32" : automatic);
    if (on_gpu && precision == "bf16" && capability < 80) {
      problems.error(
          fmt::format("train.precision: bf16 needs GPUs from Ampere on, and one here has compute capability "
                      "{}.{}; use \"fp16\", or other GPUs",
                      capability / 10, capability % 10));
    }
  }
}

// Returns whether there was a driver fault.
bool report_driver_faults(std::vector<RankInfo> ranks, const std::string& fault_here, Problems& problems) {
  ranks.push_back({.host = host_name(), .driver_fault = fault_here});
  std::erase_if(ranks, [](const RankInfo& rank) { return rank.driver_fault.empty(); });
  for (const RankInfo& rank : ranks) {
    problems.error(
        fmt::format("run.device: {} has a GPU that CUDA cannot use ({}); check nvidia-smi and the driver, or "
                    "train without it: run.device = \"cpu\"",
                    rank.host, rank.driver_fault));
  }
  return !ranks.empty();
}

}  // namespace

void resolve_hardware(Plan& plan, const std::optional<records::RunRecord>& earlier, std::optional<int> jobs,
                      const Json& gpus, Problems& problems, const std::string& driver_fault) {
  settings::Settings::Run run = plan.record.shared().run;
  const bool kept_device = earlier && run.device == "auto";
  if (earlier) resolve(run.device, earlier->shared().run.device);
  if (earlier && !run.threads) run.threads = earlier->shared().run.threads;
  if (run.device != "cpu" && report_driver_faults(plan.ranks, driver_fault, problems)) return;
  const bool any_gpu =
      !gpus.empty() || std::ranges::any_of(plan.ranks, [](const RankInfo& r) { return !r.gpus.empty(); });
  if (run.device == "auto" && any_gpu && is_faster_on_the_cpu(plan)) {
    run.device = "cpu";
    plan.facts.front().notes.emplace_back(
        R"(So small a network should train faster on the CPU; run.device = "cuda" takes the GPU.)");
  }
  resolve(run.device, any_gpu ? "cuda" : "cpu");
  const bool on_gpu = run.device == "cuda";
  if (on_gpu && !any_gpu) {
    problems.error(fmt::format(
        "run.device: {} \"cuda\", and {}", kept_device ? "this run began on" : "asked for",
        plan.versions.contains("cuda")
            ? "no GPU is visible here; check nvidia-smi and CUDA_VISIBLE_DEVICES, run on a GPU node, or use "
              "\"cpu\""
            : "this cleanfold was built without CUDA; build it with ./dev build --cuda, or use \"cpu\""));
    return;
  }

  if (plan.ranks.empty()) {
    // Final models get no further ranks: that could lower the number of threads, and so change the folds'
    // bytes.
    std::size_t tasks = 0;
    std::size_t finals = 0;
    for (const records::FoldKey& key : plan.chosen)
      (key.is_final() ? finals : tasks) += std::max<std::size_t>(1, plan.record.trials_of(key).size());
    plan.ranks = local_ranks(run, jobs, std::max(tasks, finals), gpus);
  } else if (jobs && *jobs != std::ssize(plan.ranks)) {
    problems.warn(
        fmt::format("-j {} has no effect: the launcher has started {} ranks", *jobs, plan.ranks.size()));
  }
  if (plan.ranks.size() % run.devices_per_fold != 0) {
    problems.error(
        fmt::format("run.devices_per_fold: {} cannot form groups of {}; start a multiple of that (-j)",
                    count_of(plan.ranks.size(), "rank"), run.devices_per_fold));
  }
  plan.gpu_of_rank = on_gpu
                         ? assign_gpus(plan.ranks, problems, {run.workers_per_device, run.devices_per_fold})
                         : std::vector<int>(plan.ranks.size());
  if (!problems.errors().empty()) return;
  if (!on_gpu && run.workers_per_device > 1)
    problems.warn("run.workers_per_device has no effect on the CPU, where -j sets the number of workers");
  if (!run.threads)
    run.threads = std::min(threads_for(plan.ranks), on_gpu ? most_threads_with_a_gpu : INT_MAX);
  check_cores(plan.ranks, *run.threads, problems);
  for (records::ArmRecord& arm : plan.record.arms) arm.recipe.settings.run = run;
  resolve_precision(plan, earlier, on_gpu, problems);
  on_gpu ? check_cudnn(plan, problems) : warn_of_emulation(plan, problems);
}

}  // namespace cleanfold::planning
