#include "runner/plan/hardware.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"

namespace cleanfold {

RankInfo RankInfo::here(Json gpus) {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  return {host_name(), usable_cores(), hash_bytes({reinterpret_cast<const char*>(&allowed), sizeof allowed}),
          std::move(gpus)};
}

int threads_for(const std::vector<RankInfo>& ranks) {
  std::map<std::pair<std::string, std::string>, int> sharing;
  for (const RankInfo& rank : ranks) ++sharing[{rank.host, rank.core_set}];
  int threads = INT_MAX;
  for (const RankInfo& rank : ranks)
    threads = std::min(threads, rank.cores / sharing[{rank.host, rank.core_set}]);
  return std::max(threads, 1);
}

std::vector<int> assign_gpus(const std::vector<RankInfo>& ranks, Problems& problems) {
  // Ranks with the least choice choose first.
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t rank) { return ranks[rank].gpus.size(); });

  std::map<std::string, std::set<std::string>> taken;
  std::set<std::string> short_hosts;
  std::vector<int> indices(ranks.size());
  for (const std::size_t rank : order) {
    const RankInfo& info = ranks[rank];
    int& index = indices[rank];
    while (index < std::ssize(info.gpus) && !taken[info.host].insert(info.gpus[index].at("uuid")).second)
      ++index;
    if (index == std::ssize(info.gpus)) short_hosts.insert(info.host);
  }
  for (const std::string& host : short_hosts) {
    problems.error(
        fmt::format("run.device: {} on {} can see {}, and each needs its own; start fewer ranks (-j), ask "
                    "for more GPUs, or set run.device = \"cpu\"",
                    count_of(std::ranges::count(ranks, host, &RankInfo::host), "rank"), host,
                    count_of(taken[host].size(), "GPU")));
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

}  // namespace cleanfold
