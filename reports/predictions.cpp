#include "reports/predictions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "folds/units.hpp"
#include "reports/escape.hpp"

namespace cleanfold::reports {
namespace {

using Cells = std::vector<std::string>;

Cells header(const tasks::Samples& samples, Cells cells) {
  std::ranges::move(samples.task->columns(samples), std::back_inserter(cells));
  if (samples.task->has_masks) cells.emplace_back("mask");
  return cells;
}

// Adds the truth and prediction cells: all columns after the fold, except the mask.
void add_outcome(Cells& cells, const tasks::Samples& samples, const tasks::SampleOutput& output,
                 bool labelled = true) {
  std::ranges::move(samples.task->cells(samples, output, labelled), std::back_inserter(cells));
}

// A bag goes by the name of its group.
Cells names_of(const tasks::Samples& samples, int row, bool is_bag) {
  const std::string group = samples.groups.empty() ? "" : samples.groups[row];
  return {is_bag && !group.empty() ? folds::group_name(samples, row) : samples.ids[row], group};
}

// Maps each mask's stem to its path relative to the arm's folder.
std::unordered_map<std::string, std::string> mask_files(const fs::path& masks, const fs::path& arm_folder) {
  std::unordered_map<std::string, std::string> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(masks, absent)) {
    files[folds::file_stem(entry.path().filename().string())] =
        entry.path().lexically_relative(arm_folder).string();
  }
  return files;
}

}  // namespace

ArmTables arm_tables(const records::RunRecord& run, const std::string& arm) {
  const tasks::Samples& samples = run.samples;
  const Cells stems = samples.task->has_masks ? folds::mask_stems(samples) : Cells();
  using Lines = std::map<std::pair<int, int>, std::string>;  // by repeat and row
  Lines of_samples, of_groups, of_attention;
  for (const records::FoldKey& key : run.folds_of(arm)) {
    const records::FoldFiles files = run.files_of(key);
    if (!records::read_result(files).is_done()) continue;
    const tasks::Outputs saved = records::read_outputs(run, key);
    const auto placed = [&](Cells cells) {
      cells.insert(cells.end(), {std::to_string(key.repeat), std::to_string(key.fold)});
      return cells;
    };
    auto masks = mask_files(files.masks, run.folder / arm);
    for (std::size_t i = 0; i < saved.rows.size(); ++i) {
      const int row = saved.rows[i];
      Cells cells = placed(names_of(samples, row, !saved.attention.empty()));
      add_outcome(cells, samples, {saved, i});
      if (!stems.empty()) cells.push_back(masks[stems[row]]);
      of_samples[{key.repeat, row}] = spreadsheet_line(cells);
    }
    for (const auto& [row, weight] : saved.attention) {
      Cells cells = placed(names_of(samples, row, /*is_bag=*/false));
      cells.push_back(fmt::format("{}", weight));
      of_attention[{key.repeat, row}] = spreadsheet_line(cells);
    }
    if (!has_group_predictions(samples)) continue;
    const folds::Grouped groups = folds::by_group(samples, saved, folds::Mixed::kept);
    for (std::size_t i = 0; i < groups.members.size(); ++i) {
      Cells cells = placed({groups.samples.ids[i]});
      add_outcome(cells, groups.samples, {groups.outputs, i}, groups.labelled[i]);
      of_groups[{key.repeat, saved.rows[groups.members[i].front()]}] = spreadsheet_line(cells);
    }
  }
  const auto table = [](const Cells& names, const Lines& lines) {
    std::string text = spreadsheet_line(names);
    for (const auto& [place, line] : lines) text += line;
    return text;
  };
  return {table(header(samples, {"id", "group", "repeat", "fold"}), of_samples),
          of_groups.empty() ? "" : table(header(samples, {"group", "repeat", "fold"}), of_groups),
          of_attention.empty() ? "" : table({"id", "group", "repeat", "fold", "attention"}, of_attention)};
}

std::string ensemble_csv(const tasks::Samples& samples, const EnsembleOutputs& ensemble,
                         const fs::path& masks, const fs::path& folder) {
  const Cells stems = samples.task->has_masks ? folds::mask_stems(samples) : Cells();
  auto files = mask_files(masks, folder);
  Cells names = header(samples, {"id", "group"});
  names.emplace_back("disagreement");
  std::string text = spreadsheet_line(names);
  for (std::size_t i = 0; i < ensemble.outputs.rows.size(); ++i) {
    const int row = ensemble.outputs.rows[i];
    Cells cells = names_of(samples, row, ensemble.has_bags);
    add_outcome(cells, samples, {ensemble.outputs, i}, ensemble.labelled[row]);
    if (!stems.empty()) cells.push_back(files[stems[row]]);
    cells.push_back(fmt::format("{}", ensemble.disagreement[i]));
    text += spreadsheet_line(cells);
  }
  return text;
}

std::string ensemble_groups_csv(tasks::Samples samples, const EnsembleOutputs& ensemble) {
  for (std::size_t row = 0; row < samples.size(); ++row) {
    if (!samples.groups[row].empty()) continue;
    samples.groups[row] = samples.ids[row];
    if (!samples.first_of_group.empty()) samples.first_of_group[row] = static_cast<int>(row);
  }
  const folds::Grouped groups = folds::by_group(samples, ensemble.outputs, folds::Mixed::kept);
  std::string text = spreadsheet_line(header(samples, {"group"}));
  for (std::size_t i = 0; i < groups.members.size(); ++i) {
    const auto has_label = [&](std::size_t member) {
      return ensemble.labelled[ensemble.outputs.rows[member]];
    };
    Cells cells = {groups.samples.ids[i]};
    add_outcome(cells, groups.samples, {groups.outputs, i},
                groups.labelled[i] && std::ranges::all_of(groups.members[i], has_label));
    text += spreadsheet_line(cells);
  }
  return text;
}

std::string folds_csv(const records::RunRecord& run) {
  std::string text = "id,repeat,fold\n";
  for (std::size_t repeat = 0; repeat < run.splits.size(); ++repeat) {
    for (std::size_t row = 0; row < run.samples.size(); ++row) {
      text += spreadsheet_line(
          {run.samples.ids[row], std::to_string(repeat), std::to_string(run.splits[repeat][row])});
    }
  }
  return text;
}

}  // namespace cleanfold::reports
