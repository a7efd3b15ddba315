#include "tasks/notable_cases.hpp"

#include <algorithm>

namespace cleanfold::tasks {

NotableCases notable_cases(const Samples& samples, const Outputs& outputs) {
  constexpr std::size_t most_worst = 8;
  constexpr std::size_t most_surest = 4;
  std::vector<Mistake> all = samples.task->mistakes(samples, outputs);
  std::ranges::sort(all, {}, [](const Mistake& one) { return std::pair(-one.size, one.row); });
  const std::size_t worst = std::min(all.size(), most_worst);

  std::map<std::string, int> taken;
  std::vector<std::pair<int, std::size_t>>
      turns;  // a case's rank within its class, and its place from the end
  for (std::size_t i = 0; i + worst < all.size(); ++i)
    turns.emplace_back(taken[all[all.size() - 1 - i].truth]++, i);
  std::ranges::sort(turns);
  turns.resize(std::min(turns.size(), most_surest));
  NotableCases cases;
  for (const auto& [rank, place] : turns) cases.surest.push_back(all[all.size() - 1 - place]);
  all.resize(worst);
  cases.worst = std::move(all);
  return cases;
}

}  // namespace cleanfold::tasks
