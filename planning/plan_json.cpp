#include "planning/plan_json.hpp"

#include <set>

#include "folds/units.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::planning {
namespace {

Json counts_to_json(const tasks::Samples& samples, const std::vector<int>& rows) {
  std::set<std::string_view> groups;
  std::vector<std::size_t> class_counts(samples.classes.size());
  for (const int row : rows) {
    if (!samples.groups.empty()) groups.insert(folds::group_name(samples, row));
    if (!samples.labels.empty()) ++class_counts.at(samples.labels[row]);
  }
  return {{"samples", rows.size()},
          {"groups", samples.groups.empty() ? Json() : Json(groups.size())},
          {"class_counts", samples.labels.empty() ? Json() : Json(class_counts)}};
}

Json data_to_json(const Plan& plan) {
  const tasks::Samples& samples = plan.record.samples;
  Json json = {{"task", samples.task->name},
               {"classes", samples.classes},
               {"positive", samples.positive < 0 ? Json() : Json(samples.classes.at(samples.positive))}};
  json.update(counts_to_json(samples, folds::first_rows(samples.size())));
  json["test_samples"] = plan.test_samples;
  return json;
}

Json folds_to_json(const records::RunRecord& record) {
  Json list = Json::array();
  for (std::size_t repeat = 0; repeat < record.splits.size(); ++repeat) {
    const folds::Split& split = record.splits[repeat];
    for (int fold = 0, count = folds::fold_count(split); fold < count; ++fold) {
      std::vector<int> rows = folds::first_rows(split.size());
      std::erase_if(rows, [&](int row) { return split[row] != fold; });
      list.push_back({{"repeat", repeat}, {"fold", fold}});
      list.back().update(counts_to_json(record.samples, rows));
    }
  }
  return list;
}

Json planned_arm_to_json(const records::Recipe& recipe, const ArmFacts& facts) {
  return {{"network", settings::network_name(recipe.settings)},
          {"input_shape", settings::network_input_shape(recipe.settings, facts.layout.shape)},
          {"parameters", facts.parameters},
          {"trainable", facts.trainable},
          {"memory_bytes", facts.memory ? Json{{"training", std::llround(facts.memory->training)},
                                               {"scoring", std::llround(facts.memory->scoring)}}
                                        : Json()},
          {"notes", facts.notes},
          {"settings", settings::settings_to_json(recipe.settings)},
          {"tune", recipe.tune}};
}

}  // namespace

Json plan_to_json(const Plan& plan) {
  Json arms = Json::object();
  for (std::size_t i = 0; i < plan.record.arms.size(); ++i)
    arms[plan.record.arms[i].name] = planned_arm_to_json(plan.record.arms[i].recipe, plan.facts[i]);
  const Json run = {{"folder", plan.record.folder.string()},
                    {"folds", plan.chosen.size()},
                    {"ranks", plan.ranks.empty() ? Json() : Json(plan.ranks.size())}};
  return {{"data", data_to_json(plan)}, {"folds", folds_to_json(plan.record)}, {"arms", arms}, {"run", run}};
}

}  // namespace cleanfold::planning
