#include "planning/hardware.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>
#include <set>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace cleanfold::planning {
namespace {

std::string instructions_here() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) return line.substr(line.find(':') + 1);
  }
  return "";
}

std::string too_few_gpus(std::size_t ranks, const std::string& host, std::size_t gpus,
                         const Sharing& sharing) {
  const std::string seen =
      fmt::format("run.device: {} on {} can see {}", count_of(ranks, "rank"), host, count_of(gpus, "GPU"));
  if (gpus > 0 && ranks <= gpus * sharing.workers_per_device && sharing.devices_per_fold > 1) {
    return seen +
           ", and those that share a fold need different ones; lower run.devices_per_fold or "
           "run.workers_per_device, or let every rank see all GPUs of its node";
  }
  return fmt::format(
      "{}, and {}; start fewer ranks (-j), ask for more GPUs, raise run.workers_per_device, or set "
      "run.device = \"cpu\"",
      seen,
      sharing.workers_per_device == 1 ? "each needs its own"
                                      : fmt::format("at most {} may share one", sharing.workers_per_device));
}

}  // namespace

RankInfo RankInfo::here(Json gpus, std::string driver_fault) {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  return {host_name(),
          usable_cores(),
          hash_bytes({reinterpret_cast<const char*>(&allowed), sizeof allowed}),
          std::move(gpus),
          processor_name(),
          instructions_here(),
          std::move(driver_fault),
          usable_memory()};
}

std::string RankInfo::kind_of(const std::string& device, int gpu) const {
  return device == "cuda" ? gpus.at(gpu).at("name").get<std::string>()
                          : processor + ' ' + hash_bytes(instructions);
}

bool RankInfo::computes_in(const std::string& precision) const {
  const std::set<std::string> wanted = precision == "bf16"
                                           ? std::set<std::string>{"avx512_bf16", "amx_bf16", "bf16"}
                                           : std::set<std::string>{"avx512_fp16", "amx_fp16", "asimdhp"};
  return std::ranges::any_of(split(instructions, ' '),
                             [&](const std::string& name) { return wanted.contains(name); });
}

int threads_for(const std::vector<RankInfo>& ranks) {
  std::map<std::pair<std::string, std::string>, int> sharing;
  for (const RankInfo& rank : ranks) ++sharing[{rank.host, rank.core_set}];
  int threads = INT_MAX;
  for (const RankInfo& rank : ranks)
    threads = std::min(threads, rank.cores / sharing[{rank.host, rank.core_set}]);
  return std::max(threads, 1);
}

std::vector<int> assign_gpus(const std::vector<RankInfo>& ranks, Problems& problems, Sharing sharing) {
  // Ranks that see the fewest GPUs choose first.
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t rank) { return ranks[rank].gpus.size(); });

  // The process groups that use each GPU, by host and UUID.
  std::map<std::string, std::map<std::string, std::set<std::size_t>>> users;
  std::set<std::string> short_hosts;
  std::set<std::string> exclusive_hosts;
  std::vector<int> indices(ranks.size());
  for (const std::size_t rank : order) {
    const RankInfo& info = ranks[rank];
    const std::size_t process_group = rank / sharing.devices_per_fold;
    std::set<std::size_t>* emptiest = nullptr;
    for (int index = 0; index < std::ssize(info.gpus); ++index) {
      std::set<std::size_t>& process_groups = users[info.host][info.gpus[index].at("uuid")];
      if (std::ssize(process_groups) >= sharing.workers_per_device || process_groups.contains(process_group))
        continue;
      if (emptiest != nullptr && process_groups.size() >= emptiest->size()) continue;
      emptiest = &process_groups;
      indices[rank] = index;
    }
    if (emptiest == nullptr) {
      short_hosts.insert(info.host);
      continue;
    }
    emptiest->insert(process_group);
    if (emptiest->size() > 1 && info.gpus[indices[rank]].value("exclusive", false))
      exclusive_hosts.insert(info.host);
  }
  for (const std::string& host : short_hosts)
    problems.error(
        too_few_gpus(std::ranges::count(ranks, host, &RankInfo::host), host, users[host].size(), sharing));
  for (const std::string& host : exclusive_hosts) {
    problems.error(
        fmt::format("run.workers_per_device: a GPU on {} is in exclusive-process mode, and admits one "
                    "worker; set it to 1, or ask for GPUs in the default compute mode (nvidia-smi shows it)",
                    host));
  }
  return indices;
}

void check_cores(const std::vector<RankInfo>& ranks, int threads, Problems& problems) {
  const auto tightest = std::ranges::min_element(ranks, {}, &RankInfo::cores);
  if (tightest->cores < threads) {
    problems.warn(fmt::format(
        "a worker on {} is pinned to {} but has {} threads, which will slow it down badly. Give it more "
        "cores (mpirun --bind-to none, srun --cpus-per-task), or lower run.threads",
        tightest->host, count_of(tightest->cores, "core"), threads));
  } else if (threads > threads_for(ranks)) {
    problems.warn(fmt::format(
        "{} with {} threads each have too few cores between them; start fewer (-j), or lower run.threads",
        count_of(ranks.size(), "worker"), threads));
  }
}

}  // namespace cleanfold::planning
