#include "reports/out_of_fold.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/statistics/bootstrap.hpp"
#include "reports/statistics/delong.hpp"

namespace cleanfold {
namespace {

using Places = std::vector<FoldOutputs::key_type>;

Places places_in_both(const FoldOutputs& a, const FoldOutputs& b) {
  Places places;
  for (const auto& entry : a) {
    if (b.contains(entry.first)) places.push_back(entry.first);
  }
  return places;
}

Json figures_of(const Resampled& resampled, const char* name, std::size_t folds) {
  const auto interval = resampled.units < 2 ? std::nullopt : percentile_interval(resampled.draws);
  const bool defined = std::isfinite(resampled.value);
  return {{name, defined ? Json(resampled.value) : Json()},
          {"ci95", defined && interval ? Json(*interval) : Json()},
          {"n", folds},
          {"units", resampled.units}};
}

Json delong_of(const Samples& samples, const Outputs& a, const Outputs& b) {
  const DeLong test =
      delong_test(rank_for(samples, a, samples.positive), rank_for(samples, b, samples.positive));
  std::set<std::string_view> groups;
  for (const int row : a.rows) groups.insert(samples.groups.empty() ? samples.ids[row] : samples.groups[row]);
  const auto or_null = [](double value) { return std::isfinite(value) ? Json(value) : Json(); };
  return {{"auc_a", or_null(test.auc_a)},
          {"auc_b", or_null(test.auc_b)},
          {"z", or_null(test.z)},
          {"p", or_null(test.p)},
          {"samples", a.rows.size()},
          {"independent", groups.size() == a.rows.size()},
          {"metric", "auc"}};
}

Json delong_of_groups(const Samples& samples, const Outputs& a, const Outputs& b) {
  const Grouped groups = by_group(samples, a);
  Json test = delong_of(groups.samples, groups.outputs, by_group(samples, b).outputs);
  test["metric"] = "group_auc";
  return test;
}

}  // namespace

FoldOutputs read_fold_outputs(const Entrant& entrant, const Json& folds) {
  FoldOutputs outputs;
  for (const Json& fold : folds) {
    const FoldKey key{entrant.arm, fold.at("repeat"), fold.at("fold")};
    if (fold.at("status") == "done" && fs::exists(entrant.run->files_of(key).predictions))
      outputs[{key.repeat, key.fold}] = read_outputs(*entrant.run, key);
  }
  return outputs;
}

std::vector<Outputs> pool_by_repeat(const FoldOutputs& folds, const FoldOutputs& also_in) {
  std::vector<Outputs> repeats;
  int repeat = -1;
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  for (const auto& place : places_in_both(folds, also_in)) {
    if (std::exchange(repeat, place.first) != place.first) repeats.emplace_back();
    const Outputs& fold = folds.at(place);
    append(repeats.back().rows, fold.rows);
    append(repeats.back().values, fold.values);
    append(repeats.back().losses, fold.losses);
  }
  return repeats;
}

std::size_t fullest_repeat(const std::vector<Outputs>& repeats) {
  return std::ranges::max_element(repeats, {}, [](const Outputs& r) { return r.rows.size(); }) -
         repeats.begin();
}

void add_out_of_fold(Json& summary, const RunRecord& run, const std::vector<FoldOutputs>& outputs) {
  const Samples& samples = run.samples;
  const std::string metric = summary.at("primary_metric");
  if (is_group_metric(metric) && (samples.groups.empty() || why_groups_are_unscorable(samples))) return;
  const int resamples = affordable_resamples(samples, run.splits.size(), metric);
  summary["resamples"] = resamples;

  // Unless folds are missing, an arm's own draws serve all its comparisons.
  std::map<std::pair<std::size_t, Places>, Resampled> drawn;
  const auto draws_of = [&](std::size_t arm, std::size_t partner) -> const Resampled& {
    const auto [entry, is_new] = drawn.try_emplace({arm, places_in_both(outputs[arm], outputs[partner])});
    if (is_new) {
      entry->second = bootstrap(samples, pool_by_repeat(outputs[arm], outputs[partner]), metric, resamples,
                                run.shared().seed);
    }
    return entry->second;
  };

  std::map<std::string, std::size_t> numbers;
  for (const auto& [name, arm] : summary.at("arms").items()) {
    const std::size_t number = numbers.size();
    numbers[name] = number;
    if (!outputs[number].empty())
      arm["out_of_fold"] = figures_of(draws_of(number, number), "value", outputs[number].size());
  }
  for (Json& comparison : summary.at("comparisons")) {
    const std::size_t a = numbers.at(comparison.at("a"));
    const std::size_t b = numbers.at(comparison.at("b"));
    const std::size_t folds = places_in_both(outputs[a], outputs[b]).size();
    if (folds == 0) continue;
    Resampled difference = draws_of(a, b);
    const Resampled& other = draws_of(b, a);
    difference.value -= other.value;
    std::ranges::transform(difference.draws, other.draws, difference.draws.begin(), std::minus());
    comparison["out_of_fold"] = figures_of(difference, "difference", folds);
    if (samples.positive < 0) continue;
    const std::vector<Outputs> repeats = pool_by_repeat(outputs[a], outputs[b]);
    const std::size_t repeat = fullest_repeat(repeats);
    comparison["delong"] = (is_group_metric(metric) ? delong_of_groups : delong_of)(
        samples, repeats[repeat], pool_by_repeat(outputs[b], outputs[a])[repeat]);
  }
}

}  // namespace cleanfold
