#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/layouts/group_pattern.hpp"
#include "folds/units.hpp"
#include "planning/plan.hpp"
#include "settings/architectures.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::size_t most_folds_listed = 20;

// Describes the rows that `includes` picks: "112 samples in 62 groups (AP: 50, PA: 62)".
std::string composition(const tasks::Samples& samples, const std::function<bool(std::size_t)>& includes) {
  std::vector<int> rows = folds::first_rows(samples.size());
  std::erase_if(rows, std::not_fn(includes));
  std::set<std::string_view> groups;
  for (const int row : rows) {
    if (!samples.groups.empty()) groups.insert(folds::group_name(samples, row));
  }
  const std::vector<std::string> classes = samples.task->tally(samples, rows);
  return fmt::format("{}{}{}", count_of(rows.size(), "sample"),
                     groups.empty() ? "" : " in " + count_of(groups.size(), "group"),
                     classes.empty() ? "" : " (" + list_some(classes, 10) + ")");
}

std::string describe_folds(const records::RunRecord& record) {
  const settings::Settings& s = record.shared();
  std::string text = std::to_string(folds::fold_count(record.splits.front()));
  if (!s.folds.column.empty()) {
    text += fmt::format(", from the column \"{}\"", s.folds.column);
  } else if (!s.folds.file.empty()) {
    text += ", from " + display_path(s.folds.file);
  } else if (s.folds.compatible == "nnunet") {
    text += ", as nnU-Net draws them";
  } else if (s.folds.leave_one_group_out) {
    text += ", one for each group";
  } else if (s.folds.stratify && !s.data.task->stratified_by.empty()) {
    text += ", stratified";
  }
  if (!s.data.group.column.empty()) text += fmt::format(", grouped by \"{}\"", s.data.group.column);
  if (!s.data.group_pattern.empty()) text += ", grouped by " + datasets::quote_pattern(s.data.group_pattern);
  if (!record.samples.first_copy.empty())
    text += ", with " +
            count_of(folds::sets_in(record.samples.first_copy).size(), "set of copies", "sets of copies");
  if (record.splits.size() > 1) text += fmt::format(", repeated {} times", record.splits.size());
  return text + fmt::format(", seed {}{}", s.seed, s.folds.final ? "; and a final model of each arm" : "");
}

std::string describe_arm(const records::Recipe& recipe, const ArmFacts& facts) {
  const settings::Settings& s = recipe.settings;
  const std::string frozen =
      facts.trainable < facts.parameters ? fmt::format(", {} trainable", facts.trainable) : "";
  const settings::Architecture& network = settings::architecture_of(s);
  std::string model = settings::network_name(s);
  if (network.has_encoder && s.model.encoder != "plain")
    model += fmt::format(" with {}{}", s.model.encoder, s.model.has_residual_encoder() ? " encoder" : "");
  const std::string input = s.data.task->has_masks ? fmt::format("patches of {}x{}", facts.layout.shape[0],
                                                                 fmt::join(s.train.patch, "x"))
                                                   : fmt::format("{}", fmt::join(facts.layout.shape, "x"));
  const bool tunes_rate = !recipe.tune.empty() && recipe.tune.front().contains("train.lr");
  std::string text = fmt::format(
      "{} ({} parameters{}) on {}, normalize {}; {}, {}, {} at {}, {}", model, facts.parameters, frozen,
      input, fmt::join(s.preprocess.normalize.values(), "/"),
      s.train.steps ? count_of(*s.train.steps, "step") : count_of(s.train.epochs, "epoch"),
      s.is_graph() ? "one step each" : fmt::format("batch {}", s.train.batch_size), s.train.optimizer,
      tunes_rate ? "a tuned rate" : fmt::format("{:g}", s.train.lr), s.train.precision);
  if (recipe.tune.empty()) return text;
  std::vector<std::string> keys;
  for (const auto& entry : recipe.tune.front().items()) keys.push_back(entry.key());
  return fmt::format("{}; each fold first tries {} of {}", text, count_of(recipe.tune.size(), "candidate"),
                     list_some(keys));
}

}  // namespace

std::string describe_plan(const Plan& plan, bool in_full) {
  const records::RunRecord& record = plan.record;
  const folds::Split& split = record.splits.front();
  std::vector<std::vector<std::string>> rows = {
      {"data", composition(record.samples, [](std::size_t) { return true; })},
      {"folds", describe_folds(record)}};
  for (int fold = 0; in_full && fold < std::min<int>(folds::fold_count(split), most_folds_listed); ++fold) {
    rows.push_back(
        {"", fmt::format("fold {} holds out {}", fold,
                         composition(record.samples, [&](std::size_t row) { return split[row] == fold; }))});
  }
  if (plan.test_samples > 0) {
    rows.push_back(
        {"test", count_of(plan.test_samples, "sample") + " of " + display_path(record.shared().data.test)});
  }
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < record.arms.size(); ++i) {
    rows.push_back({"arm " + record.arms[i].name, describe_arm(record.arms[i].recipe, plan.facts[i])});
    if (const auto& memory = plan.facts[i].memory) {
      rows.push_back({"", fmt::format("a worker needs about {} to train, and {} to score",
                                      format_bytes(std::llround(memory->training)),
                                      format_bytes(std::llround(memory->scoring)))});
    }
    for (const std::string& note : plan.facts[i].notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  if (const settings::Settings::Run& run = record.shared().run; !plan.ranks.empty()) {
    rows.push_back(
        {"run",
         fmt::format("{} on {} ({}, {} each{}) into {}", records::count_of_folds(plan.chosen),
                     count_of(plan.ranks.size(), "rank"), run.device, count_of(*run.threads, "thread"),
                     run.devices_per_fold > 1 ? fmt::format(", {} to a fold", run.devices_per_fold) : "",
                     display_path(record.folder))});
  }
  for (const std::string& note : notes) rows.push_back({"note", note});
  return align_columns(rows);
}

}  // namespace cleanfold::planning
