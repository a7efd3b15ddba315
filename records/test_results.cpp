#include "records/test_results.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "records/outputs.hpp"

namespace cleanfold {

// Without the scores, the other two are no result that could mislead, so those of the user's stay.
void drop_test(const RunRecord& run, const std::string& arm) {
  const TestFiles files{run.folder / arm};
  Manifest manifest = run_manifest(run.folder);
  const bool scored = fs::exists(files.scores);
  for (const fs::path& path : {files.scores, files.predictions, files.masks})
    scored ? manifest.clear(path) : manifest.remove(path);
}

std::string hash_of_folds(const RunRecord& run, const std::string& arm) {
  Hasher hasher;
  bool any_done = false;
  for (const FoldKey& key : run.keys()) {
    if (key.arm != arm) continue;
    const auto result = read_json_if_present(run.files_of(key).result);
    if (!result) return "";
    if (result->at("status") != "done") continue;
    any_done = true;
    hasher.add_field(json_line(*result));
  }
  return any_done ? hasher.hex() : "";
}

bool is_scored(const RunRecord& run, const std::string& arm) {
  const auto scores = read_json_if_present(TestFiles{run.folder / arm}.scores);
  return scores && scores->value("folds_hash", "none") == hash_of_folds(run, arm);
}

bool test_data_waits(const RunRecord& run) {
  return !run.shared().data.test.empty() && std::ranges::any_of(run.arms, [&](const ArmRecord& arm) {
    return !hash_of_folds(run, arm.name).empty() && !is_scored(run, arm.name);
  });
}

void drop_stale_tests(const RunRecord& run, const std::set<std::string>& data_hashes) {
  for (const ArmRecord& arm : run.arms) {
    const TestFiles files{run.folder / arm.name};
    const Json scores = read_json_if_present(files.scores).value_or(Json::object());
    const auto is_asked_for = [&](const std::string& hash) { return data_hashes.contains(hash); };
    if (std::ranges::none_of(scores.value("data_hashes", std::vector<std::string>()), is_asked_for) ||
        !is_scored(run, arm.name))
      drop_test(run, arm.name);
  }
}

}  // namespace cleanfold
