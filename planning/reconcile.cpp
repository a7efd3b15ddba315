#include "planning/reconcile.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/log.hpp"
#include "base/text.hpp"
#include "folds/nnunet.hpp"
#include "planning/discard.hpp"
#include "planning/environment.hpp"
#include "planning/exporter.hpp"
#include "planning/final_models.hpp"
#include "planning/inputs_file.hpp"
#include "planning/ownership.hpp"
#include "planning/run_permissions.hpp"
#include "records/cohort_file.hpp"
#include "records/identity.hpp"
#include "records/outputs.hpp"
#include "records/test_results.hpp"
#include "reports/predictions.hpp"
#include "reports/publishing/publish.hpp"
#include "settings/schema.hpp"
#include "settings/write.hpp"

namespace cleanfold::planning {
namespace {

struct Merge {
  records::RunRecord record;
  std::vector<records::FoldKey> chosen;
  std::vector<records::FoldKey> discarded;
};

std::string label_of(const tasks::Samples& samples, std::size_t row) {
  if (!samples.labels.empty()) return samples.classes[samples.labels[row]];
  const std::size_t count = samples.targets.size() / samples.size();
  return fmt::format("{}", fmt::join(std::span(samples.targets).subspan(row * count, count), ", "));
}

bool has_supplied_folds(const records::RunRecord& run) {
  return !run.shared().folds.column.empty() || !run.shared().folds.file.empty();
}

std::vector<settings::Difference> sample_differences(const records::RunRecord& before,
                                                     const records::RunRecord& after) {
  const tasks::Samples& a = before.samples;
  const tasks::Samples& b = after.samples;
  if (a.size() != b.size()) return {{"data", fmt::format("had {} samples, now has {}", a.size(), b.size())}};
  // folds.file may be moved, so only comparing the folds shows whether it was added or removed.
  const bool supplied = has_supplied_folds(before) || has_supplied_folds(after);
  std::vector<settings::Difference> differences;
  if (a.labels.empty() && a.classes != b.classes)
    differences.push_back(
        {"data", fmt::format("had the outputs {}, now has {}", list_some(a.classes), list_some(b.classes))});
  if (a.regions != b.regions) differences.push_back({"data", "had other regions"});
  for (std::size_t row = 0; row < a.size() && differences.size() < 5; ++row) {
    const auto compare = [&](const char* what, const std::string& was, const std::string& now) {
      if (was != now)
        differences.push_back({"data", fmt::format(R"(the {} of sample "{}" was "{}", is now "{}")", what,
                                                   a.ids[row], was, now)});
    };
    compare("id", a.ids[row], b.ids[row]);
    compare("label", label_of(a, row), label_of(b, row));
    compare("group", a.groups.empty() ? "" : a.groups[row], b.groups.empty() ? "" : b.groups[row]);
    if (supplied)
      compare("fold", std::to_string(before.splits[0][row]), std::to_string(after.splits[0][row]));
  }
  return differences;
}

// Differences in the shared settings and the samples, which make the arms' folds comparable.
std::vector<settings::Difference> shared_differences(const records::RunRecord& before,
                                                     const records::RunRecord& after, bool amending) {
  std::vector<settings::Difference> differences =
      settings::result_differences(before.shared(), after.shared());
  std::erase_if(differences, [&](const settings::Difference& difference) {
    const std::string& key = difference.key;
    return !settings::find_declaration(key)->shared ||
           (amending && (key == "run.threads" || key == "run.device"));
  });
  std::ranges::copy(sample_differences(before, after), std::back_inserter(differences));
  return differences;
}

[[noreturn]] void refuse(const records::RunRecord& run, const std::vector<std::string>& differences,
                         std::string_view remedies) {
  throw InputError(fmt::format(
      "{} was begun with other settings or data:\n  {}\nUndo the change to continue it, or use {}.",
      display_path(run.folder), fmt::join(differences, "\n  "), remedies));
}

// Copies from `asked` the values that cannot change a result, such as the retries or a file's new path.
void refresh(records::Recipe& kept, const records::Recipe& asked) {
  for (const settings::Declaration& declaration : settings::declarations()) {
    if (declaration.neutral && declaration.shared)
      declaration.field.set(kept.settings, declaration.field.get(asked.settings));
  }
  if (kept.hashes.at("data") == asked.hashes.at("data"))
    std::tie(kept.cache, kept.masks, kept.edges, kept.spacings, kept.covariates) =
        std::tie(asked.cache, asked.masks, asked.edges, asked.spacings, asked.covariates);
  if (records::recipe_differences(kept, asked).empty()) kept = asked;
}

void amend(Merge& merge, const Plan& plan, const RunOptions& options) {
  records::RunRecord& record = merge.record;
  merge.chosen.clear();
  for (const records::FoldKey& key : plan.chosen) {
    const records::Recipe& asked = plan.record.recipe_of(key);
    const bool changed = !records::recipe_differences(record.recipe_of(key), asked).empty();
    const records::FoldResult result = records::read_result(record.files_of(key));
    // Repeating an --amend command continues the amendments that it made.
    const bool under_way = !options.folds.empty() && !records::is_settled(result);
    if (!changed && (record.amendments.contains(key) || under_way)) merge.chosen.push_back(key);
    if (!changed || (options.folds.empty() && result.status != records::FoldStatus::failed)) continue;
    merge.chosen.push_back(key);
    merge.discarded.push_back(key);
    record.amendments[key] = asked;
    if (records::recipe_differences(record.find_arm(key.arm)->recipe, asked).empty())
      record.amendments.erase(key);
  }
  if (merge.chosen.empty()) {
    throw InputError(
        "--amend: nothing to amend. Change a setting, in the file or with --set, and choose folds with "
        "--fold; without --fold, the failed ones are chosen");
  }
}

void merge_arms(Merge& merge, const Plan& plan, const RunOptions& options) {
  records::RunRecord& record = merge.record;
  std::vector<std::string> refused;
  for (const records::ArmRecord& asked : plan.record.arms) {
    const auto kept = std::ranges::find(record.arms, asked.name, &records::ArmRecord::name);
    if (kept == record.arms.end()) {
      record.arms.push_back(asked);
      continue;
    }
    const bool chosen = std::ranges::count(plan.chosen, asked.name, &records::FoldKey::arm) > 0;
    if (chosen && options.restart && options.folds.empty()) {
      kept->recipe = asked.recipe;
      record.amendments.erase(records::FoldKey::final_of(asked.name));  // also if folds.final is off by now
    }
    for (const std::string& difference :
         settings::describe(records::recipe_differences(kept->recipe, asked.recipe))) {
      if (chosen && !options.amend)
        refused.push_back(plan.record.arms.size() == 1
                              ? difference
                              : fmt::format("arm \"{}\": {}", asked.name, difference));
    }
  }
  if (!refused.empty()) {
    refuse(record, refused,
           fmt::format("--out for a new run, --restart{} (with --arm, for one arm) to start over, or --amend "
                       "to run single folds again with the new settings",
                       options.restart ? " without --fold" : ""));
  }
  const auto asked_for = [&](const std::string& arm) -> const records::Recipe& {
    const records::ArmRecord* asked = plan.record.find_arm(arm);
    return (asked != nullptr ? *asked : plan.record.arms.front()).recipe;
  };
  for (records::ArmRecord& arm : record.arms) refresh(arm.recipe, asked_for(arm.name));
  for (auto& [key, recipe] : record.amendments) refresh(recipe, asked_for(key.arm));
}

void check_bags_are_comparable(const records::RunRecord& record) {
  const std::string& metric = record.shared().metrics.primary;
  for (const records::FoldKey& key : record.keys_with_finals()) {
    const bool has_bags = record.recipe_of(key).settings.data.bags;
    if (has_bags != record.find_arm(key.arm)->recipe.settings.data.bags)
      throw InputError("--amend: data.bags holds for all folds of an arm; add an arm, or use --restart");
    if (has_bags == record.shared().data.bags || tasks::is_group_metric(metric)) continue;
    throw InputError(
        fmt::format(R"(metrics.primary: only some arms have data.bags, so set it to "group_{}")", metric));
  }
}

Merge merge_folds(const std::optional<records::RunRecord>& earlier, const Plan& plan,
                  const RunOptions& options) {
  if (!earlier && options.amend)
    throw InputError(fmt::format("--amend: there is no run in {} yet", display_path(plan.record.folder)));
  check_bags_are_comparable(plan.record);
  if (!earlier) return {plan.record, plan.chosen};
  if (options.starts_over()) return {plan.record, plan.chosen, earlier->keys_with_finals()};
  if (const auto differences = shared_differences(*earlier, plan.record, options.amend);
      !differences.empty()) {
    refuse(*earlier, settings::describe(differences),
           "--out for a new run, or --restart without --arm and --fold to start over");
  }

  // Recorded splits stay, even if a later version of cleanfold would draw others.
  Merge merge{*earlier, plan.chosen};
  records::RunRecord& record = merge.record;
  for (std::size_t repeat = record.splits.size(); repeat < plan.record.splits.size(); ++repeat)
    record.splits.push_back(plan.record.splits[repeat]);
  merge_arms(merge, plan, options);
  for (records::ArmRecord& arm : record.arms)
    arm.recipe.settings.folds.repeats = static_cast<int>(record.splits.size());
  if (options.amend) amend(merge, plan, options);
  check_bags_are_comparable(record);
  if (options.restart) {
    for (const records::FoldKey& key : record.keys_with_finals()) {
      const auto same_fold = [&](const records::FoldKey& other) {
        return other.arm == key.arm && other.fold == key.fold;
      };
      if (std::ranges::none_of(plan.chosen, same_fold)) continue;
      merge.discarded.push_back(key);
      record.amendments.erase(key);
    }
  }
  return merge;
}

Merge merge_with(const std::optional<records::RunRecord>& earlier, const Plan& plan,
                 const RunOptions& options) {
  Merge merge = merge_folds(earlier, plan, options);
  if (earlier) discard_stale_finals(*earlier, merge.record, options, merge.discarded);
  choose_waiting_finals(merge.record, options, merge.discarded, merge.chosen);
  return merge;
}

// Fills in the values that a plan for another machine leaves unresolved, from the earlier run. A non-empty
// `data_hash` is used as the data's hash.
Plan completed(Plan plan, const std::optional<records::RunRecord>& earlier,
               const std::string& data_hash = {}) {
  if (!earlier) return plan;
  for (records::ArmRecord& arm : plan.record.arms) {
    const records::ArmRecord* same = earlier->find_arm(arm.name);
    const records::Recipe& before = (same != nullptr ? *same : earlier->arms.front()).recipe;
    settings::Settings& settings = arm.recipe.settings;
    if (settings.run.device == "auto") settings.run.device = before.settings.run.device;
    if (!settings.run.threads) settings.run.threads = before.settings.run.threads;
    if (settings.train.precision == "auto") settings.train.precision = before.settings.train.precision;
    arm.recipe.hashes.try_emplace("data", data_hash.empty() ? before.hashes.at("data") : data_hash);
  }
  return plan;
}

Merge preview(const std::optional<records::RunRecord>& earlier, const Plan& plan, const RunOptions& options) {
  try {
    return merge_with(earlier, completed(plan, earlier), options);
  } catch (const InputError&) {
    if (!options.amend || plan.record.arms.front().recipe.hashes.contains("data")) throw;
    Merge merge = merge_with(earlier, completed(plan, earlier, "changed"), options);
    log::warn("--amend: no setting has changed, so the job will fail unless the data has");
    return merge;
  }
}

// Throws if the merge would overwrite others' files, or keep results that do not belong to the run.
std::optional<Discard> check_merge(const std::optional<records::RunRecord>& earlier, const Merge& merge,
                                   const Plan& plan, const RunOptions& options) {
  refuse_taken_names(earlier, plan);
  if (!earlier) return std::nullopt;
  const std::set<records::FoldKey> discarded(merge.discarded.begin(), merge.discarded.end());
  std::vector<records::FoldKey> kept = merge.record.keys_with_finals();
  std::erase_if(kept, [&](const records::FoldKey& key) { return discarded.contains(key); });
  records::check_results(merge.record, kept);
  return Discard(*earlier, merge.discarded, merge.record, plan, options);
}

void write_run_files(const records::RunRecord& record) {
  std::vector<settings::Arm> arms;
  for (const records::ArmRecord& arm : record.arms)
    arms.push_back({arm.name, arm.recipe.settings, {}, arm.recipe.tune});
  Manifest manifest = records::run_manifest(record.folder);
  manifest.write(record.folder / "experiment.toml", settings::resolved_toml(arms));
  manifest.write(record.folder / "folds.csv", reports::folds_csv(record));
  if (record.shared().data.task->has_masks) {
    manifest.write(record.folder / "splits_final.json",
                   folds::nnunet_splits_json(record.samples, record.splits.front()));
  }
}

}  // namespace

std::vector<records::FoldKey> commit_plan(const Plan& plan, const RunOptions& options,
                                          const std::string& mpi_version) {
  const fs::path& folder = plan.record.folder;
  const records::Lease lease = reports::lease_run(folder);
  const auto earlier = records::RunRecord::read_if_present(folder);
  Merge merge = merge_with(earlier, plan, options);
  const std::optional<Discard> discard = check_merge(earlier, merge, plan, options);
  claim_arms(merge.record, plan, options);

  // Discard old results before the record changes, so a kill in between never leaves them under new settings.
  if (discard) discard->carry_out();
  if (options.starts_over()) fs::remove(folder / "environment.json");
  keep_exports(plan);
  use_kept_exports(merge.record);
  const records::RunRecord& record = merge.record;
  records::drop_stale_tests(record, plan.test_hashes);
  record.write();
  record_inputs(plan, record);
  write_run_files(record);
  records::write_cohort(record.folder, plan.cohort);
  record_environment(plan, record, mpi_version);
  reports::begin_summary(record);
  limit_run_folders(record);
  return merge.chosen;
}

std::vector<records::FoldKey> folds_left(const Plan& plan, const RunOptions& options) {
  const auto earlier = records::RunRecord::read_if_present(plan.record.folder);
  Merge merge = preview(earlier, plan, options);
  if (const auto discard = check_merge(earlier, merge, plan, options); discard && !discard->empty())
    log::info("As it starts, the job discards {}, and keeps them in its .discarded/", discard->describe());
  const std::set<records::FoldKey> discarded(merge.discarded.begin(), merge.discarded.end());
  std::erase_if(merge.chosen, [&](const records::FoldKey& key) {
    return !discarded.contains(key) && records::is_settled(merge.record.files_of(key));
  });
  return merge.chosen;
}

void warn_of_conflicts(const Plan& plan, const RunOptions& options) {
  try {
    const auto earlier = records::RunRecord::read_if_present(plan.record.folder);
    check_merge(earlier, preview(earlier, plan, options), plan, options);
  } catch (const InputError& error) {
    log::warn("{}", error.what());
  }
}

}  // namespace cleanfold::planning
