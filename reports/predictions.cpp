#include "reports/predictions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace cleanfold {

std::string predictions_csv(const RunRecord& run, const std::string& arm) {
  const Samples& samples = run.samples;
  const std::size_t classes = samples.classes.size();
  std::map<std::pair<int, int>, std::string> lines;  // by repeat and row
  for (const FoldKey& key : run.keys()) {
    const FoldFiles files = run.files_of(key);
    if (key.arm != arm ||
        read_json_if_present(files.result).value_or(Json::object()).value("status", "") != "done")
      continue;
    const Outputs saved = read_outputs(run, key);
    std::span<const double> rest = saved.values;
    for (const int row : saved.rows) {
      const auto probabilities = rest.first(classes);
      rest = rest.subspan(classes);
      std::vector<std::string> cells = {
          samples.ids[row],
          samples.groups.empty() ? "" : samples.groups[row],
          std::to_string(key.repeat),
          std::to_string(key.fold),
          samples.classes[samples.labels[row]],
          samples.classes[std::ranges::max_element(probabilities) - probabilities.begin()]};
      for (const double probability : probabilities) cells.push_back(fmt::format("{}", probability));
      lines[{key.repeat, row}] = csv_line(cells);
    }
  }
  std::vector<std::string> header = {"id", "group", "repeat", "fold", "label", "prediction"};
  for (const std::string& name : samples.classes) header.push_back("p_" + name);
  std::string text = csv_line(header);
  for (const auto& [place, line] : lines) text += line;
  return text;
}

std::string folds_csv(const RunRecord& run) {
  std::string text = "id,repeat,fold\n";
  for (std::size_t repeat = 0; repeat < run.splits.size(); ++repeat) {
    for (std::size_t row = 0; row < run.samples.size(); ++row) {
      text +=
          csv_line({run.samples.ids[row], std::to_string(repeat), std::to_string(run.splits[repeat][row])});
    }
  }
  return text;
}

}  // namespace cleanfold
