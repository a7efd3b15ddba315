#include "planning/run_options.hpp"

#include "records/fold_files.hpp"

namespace cleanfold::planning {

fs::path RunOptions::run_folder() const {
  return fs::weakly_canonical(fs::absolute(out.empty() ? "runs" / experiment.stem() : out));
}

std::vector<std::vector<std::string>> RunOptions::arguments() const {
  std::vector<std::vector<std::string>> groups = {{fs::absolute(experiment)}, {"--out", run_folder()}};
  for (const std::string& text : overrides) groups.push_back({"--set", text});
  for (const std::string& arm : arms) groups.push_back({"--arm", arm});
  for (const int fold : folds) groups.push_back({"--fold", records::fold_label(fold)});
  if (restart) groups.push_back({"--restart"});
  if (amend) groups.push_back({"--amend"});
  if (!only.empty()) groups.push_back({"--only", only});
  return groups;
}

}  // namespace cleanfold::planning
