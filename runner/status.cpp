#include <fmt/format.h>

#include "base/text.hpp"
#include "reports/summary.hpp"
#include "reports/table.hpp"
#include "runner/commands.hpp"

namespace cleanfold {

int status_command(const fs::path& folder, bool as_json) {
  const RunRecord run = RunRecord::read(folder);
  const Json summary = summarize(run);
  if (as_json) {
    fmt::print("{}", json_document(summary));
    return exit_done;
  }
  std::map<std::string, int> counts;
  std::vector<std::vector<std::string>> unfinished;
  for (const auto& [arm, entry] : summary.at("arms").items()) {
    for (const Json& fold : entry.at("folds")) {
      const FoldKey key{arm, fold.at("repeat"), fold.at("fold")};
      const FoldFiles files = run.files_of(key);
      const auto holder = fold.at("status") == "pending" ? Lease::holder(files.lease) : std::nullopt;
      ++counts[holder ? "running" : fold.at("status").get<std::string>()];
      if (fold.at("status") != "pending" || (!holder && fold.at("attempts") == 0)) continue;
      const Progress progress = read_json_if_present(files.progress).value_or(Json::object());
      unfinished.push_back(
          {key.name(), holder ? fmt::format("running ({}): {}", *holder, describe_progress(progress))
                              : fmt::format("stopped in epoch {}", std::max(progress.epoch, 1))});
    }
  }
  fmt::print("{}: {} done, {} failed, {} running, {} pending\n{}\n{}", display_path(run.folder),
             counts["done"], counts["failed"], counts["running"], counts["pending"],
             align_columns(unfinished), summary_table(summary));
  return exit_done;
}

}  // namespace cleanfold
