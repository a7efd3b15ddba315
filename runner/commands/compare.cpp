#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/gather.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold {

int compare_command(const std::vector<fs::path>& folders, std::string metric, const std::string& reference,
                    const std::string& format) {
  std::vector<RunRecord> runs;
  for (const fs::path& folder : folders) runs.push_back(RunRecord::read(folder));
  std::vector<ComparedArm> compared_arms = compared_arms_of(runs);
  if (!reference.empty()) set_reference(compared_arms, reference);
  if (metric.empty()) metric = runs.front().shared().metrics.primary;
  if (const auto names = metric_names(runs.front().samples); std::ranges::count(names, metric) == 0) {
    throw InputError(fmt::format("--metric {}: no such metric{}; {} has {}", metric,
                                 did_you_mean(metric, names), display_path(runs.front().folder),
                                 list_some(names, names.size())));
  }
  const std::string text = format_summary(gather_results(compared_arms, metric).summary, format);
  format == "text" || format == "json" ? console::write(text) : console::write_verbatim(text);
  return exit_done;
}

}  // namespace cleanfold
