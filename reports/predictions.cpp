#include "reports/predictions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/text.hpp"
#include "reports/escape.hpp"

namespace cleanfold::reports {
namespace {

using Cells = std::vector<std::string>;
using Values = std::span<const double>;

std::string safe_line(Cells cells) {
  for (std::string& cell : cells) cell = spreadsheet_text(cell);
  return csv_line(cells);
}

Cells header(const tasks::Samples& samples, Cells cells) {
  std::ranges::move(samples.task->columns(samples), std::back_inserter(cells));
  if (samples.task->has_masks) cells.emplace_back("mask");
  return cells;
}

// Adds the truth and prediction cells: all columns after the fold, except the mask.
void add_outcome(Cells& cells, const tasks::Samples& samples, int row, Values values, bool labelled = true) {
  std::ranges::move(samples.task->cells(samples, row, values, labelled), std::back_inserter(cells));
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

std::string predictions_csv(const records::RunRecord& run, const std::string& arm) {
  const tasks::Samples& samples = run.samples;
  const std::size_t width = tasks::values_per_sample(samples);
  const Cells stems = samples.task->has_masks ? folds::mask_stems(samples) : Cells();
  std::map<std::pair<int, int>, std::string> lines;  // by repeat and row
  for (const records::FoldKey& key : run.keys()) {
    const records::FoldFiles files = run.files_of(key);
    if (key.arm != arm || !records::read_result(files).is_done()) continue;
    const tasks::Outputs saved = records::read_outputs(run, key);
    auto masks = mask_files(files.masks, run.folder / arm);
    for (std::size_t i = 0; i < saved.rows.size(); ++i) {
      const int row = saved.rows[i];
      Cells cells{samples.ids[row], samples.groups.empty() ? "" : samples.groups[row],
                  std::to_string(key.repeat), std::to_string(key.fold)};
      add_outcome(cells, samples, row, Values(saved.values).subspan(i * width, width));
      if (!stems.empty()) cells.push_back(masks[stems[row]]);
      lines[{key.repeat, row}] = safe_line(cells);
    }
  }
  std::string text = safe_line(header(samples, {"id", "group", "repeat", "fold"}));
  for (const auto& [place, line] : lines) text += line;
  return text;
}

std::string ensemble_csv(const tasks::Samples& samples, const EnsembleOutputs& outputs, const fs::path& masks,
                         const fs::path& folder) {
  const std::size_t width = tasks::values_per_sample(samples);
  const Cells stems = samples.task->has_masks ? folds::mask_stems(samples) : Cells();
  auto files = mask_files(masks, folder);
  Cells names = header(samples, {"id", "group"});
  names.emplace_back("disagreement");
  std::string text = safe_line(names);
  for (int row = 0; row < std::ssize(samples.ids); ++row) {
    Cells cells{samples.ids[row], samples.groups.empty() ? "" : samples.groups[row]};
    add_outcome(cells, samples, row, Values(outputs.values).subspan(row * width, width),
                outputs.labelled[row]);
    if (!stems.empty()) cells.push_back(files[stems[row]]);
    cells.push_back(fmt::format("{}", outputs.disagreement[row]));
    text += safe_line(cells);
  }
  return text;
}

std::string folds_csv(const records::RunRecord& run) {
  std::string text = "id,repeat,fold\n";
  for (std::size_t repeat = 0; repeat < run.splits.size(); ++repeat) {
    for (std::size_t row = 0; row < run.samples.size(); ++row) {
      text +=
          safe_line({run.samples.ids[row], std::to_string(repeat), std::to_string(run.splits[repeat][row])});
    }
  }
  return text;
}

}  // namespace cleanfold::reports
