#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/gathering/gather.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold::runner {

int compare_command(const std::vector<fs::path>& folders, std::string metric, const std::string& reference,
                    const std::string& format) {
  std::vector<records::RunRecord> runs;
  for (const fs::path& folder : folders) runs.push_back(records::RunRecord::read(folder));
  std::vector<reports::ComparedArm> compared_arms = reports::compared_arms_of(runs);
  if (!reference.empty()) reports::set_reference(compared_arms, reference);
  if (metric.empty()) metric = runs.front().shared().metrics.primary;
  if (const auto names = folds::metric_names(runs.front().samples); std::ranges::count(names, metric) == 0) {
    throw InputError(fmt::format("--metric {}: no such metric{}; {} has {}", metric,
                                 did_you_mean(metric, names), display_path(runs.front().folder),
                                 list_some(names, names.size())));
  }
  if (!tasks::has_direction(metric))
    throw InputError(
        fmt::format("--metric {}: neither a higher nor a lower one is better; use brier or loss", metric));
  const std::string text =
      reports::format_summary(reports::gather_results(compared_arms, metric).summary, format);
  format == "text" || format == "json" ? console::write(text) : console::write_verbatim(text);
  return exit_done;
}

}  // namespace cleanfold::runner
