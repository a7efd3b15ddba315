#include "records/test_results.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "records/outputs.hpp"
#include "records/scores.hpp"

namespace cleanfold::records {

void to_json(Json& json, const TestScores& value) {
  CLEANFOLD_WRITE_FIELDS(samples, labelled, folds)
  json.update({{"metrics", metric_values(value.metrics)}, {"undefined", metric_reasons(value.metrics)}});
  CLEANFOLD_WRITE_FIELDS(trained_on, folds_hash)
  for (const tasks::Metric& metric : value.metrics) {
    const auto interval = value.intervals.find(metric.name);
    if (metric.value)
      json["ci95"][metric.name] = interval == value.intervals.end() ? Json() : Json(interval->second);
  }
  CLEANFOLD_WRITE_FIELDS(data_hashes)
}

void from_json(const Json& json, TestScores& value) {
  CLEANFOLD_READ_FIELDS(samples, folds, trained_on, folds_hash, data_hashes)
  value.labelled = json.value("labelled", value.samples);
  value.metrics = metrics_from(json.at("metrics"), json.value("undefined", Json::object()));
  const Json intervals = json.value("ci95", Json::object());
  for (const auto& [name, interval] : intervals.items()) {
    if (!interval.is_null()) value.intervals[name] = interval;
  }
}

std::optional<TestScores> read_test_scores(const RunRecord& run, const std::string& arm) {
  const fs::path file = TestFiles{run.folder / arm}.scores;
  try {
    const auto json = read_json_if_present(file);
    return json ? std::optional(json->get<TestScores>()) : std::nullopt;
  } catch (const std::system_error&) {
    throw;
  } catch (const std::exception& error) {
    log::warn("{} is damaged ({}), so it is left out; `cleanfold run` scores data.test again",
              display_path(file), error.what());
    return std::nullopt;
  }
}

// Without test.json, the predictions and masks cannot be mistaken for a result, so user files are then kept.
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
    const FoldStatus status = read_result(run.files_of(key)).status;
    if (status == FoldStatus::pending) return "";
    if (status != FoldStatus::done) continue;
    any_done = true;
    // The stored JSON is hashed, so that the hash outlasts a change to FoldResult.
    hasher.add_field(json_line(read_json(run.files_of(key).result)));
  }
  return any_done ? hasher.hex() : "";
}

bool is_scored(const RunRecord& run, const std::string& arm) {
  const auto scores = read_test_scores(run, arm);
  return scores && !scores->folds_hash.empty() && scores->folds_hash == hash_of_folds(run, arm);
}

bool test_data_waits(const RunRecord& run) {
  return !run.shared().data.test.empty() && std::ranges::any_of(run.arms, [&](const ArmRecord& arm) {
    return !hash_of_folds(run, arm.name).empty() && !is_scored(run, arm.name);
  });
}

void drop_stale_tests(const RunRecord& run, const std::set<std::string>& data_hashes) {
  for (const ArmRecord& arm : run.arms) {
    const TestScores scores = read_test_scores(run, arm.name).value_or(TestScores());
    const auto is_asked_for = [&](const std::string& hash) { return data_hashes.contains(hash); };
    if (std::ranges::none_of(scores.data_hashes, is_asked_for) || !is_scored(run, arm.name))
      drop_test(run, arm.name);
  }
}

}  // namespace cleanfold::records
