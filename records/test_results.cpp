#include "records/test_results.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "records/scores.hpp"

namespace cleanfold::records {

std::vector<FoldKey> Predictor::members(const RunRecord& run) const {
  return final ? std::vector{FoldKey::final_of(arm)} : run.folds_of(arm);
}

TestFiles Predictor::test_files(const RunRecord& run) const {
  return {final ? run.files_of(FoldKey::final_of(arm)).folder : run.folder / arm};
}

std::vector<Predictor> predictors_of(const RunRecord& run) {
  std::vector<Predictor> predictors;
  for (const ArmRecord& arm : run.arms) {
    predictors.push_back({arm.name});
    if (run.shared().folds.final) predictors.push_back({arm.name, /*final=*/true});
  }
  return predictors;
}

void to_json(Json& json, const TestScores& value) {
  CLEANFOLD_WRITE_FIELDS(samples, labelled, folds)
  json.update({{"metrics", metric_values(value.metrics)}, {"undefined", metric_reasons(value.metrics)}});
  if (!value.thresholds.empty()) json["threshold"] = thresholds_to_json(value.thresholds);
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
  value.thresholds = thresholds_in(json);
  value.labelled = json.value("labelled", value.samples);
  value.metrics = metrics_from(json.at("metrics"), json.value("undefined", Json::object()));
  const Json intervals = json.value("ci95", Json::object());
  for (const auto& [name, interval] : intervals.items()) {
    if (!interval.is_null()) value.intervals[name] = interval;
  }
}

std::optional<TestScores> read_test_scores(const RunRecord& run, const Predictor& predictor) {
  const fs::path file = predictor.test_files(run).scores;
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

Json test_outputs_to_json(const TestOutputs& test) {
  const tasks::Samples& samples = test.samples;
  return {{"groups", samples.groups},
          {"labels", samples.labels},
          {"targets", samples.targets},
          {"samples", samples.size()},
          {"outputs", outputs_to_json(samples, test.outputs)}};
}

std::optional<TestOutputs> read_test_outputs(const RunRecord& run, const Predictor& predictor) {
  const auto json = read_json_if_present(predictor.test_files(run).outputs);
  if (!json) return std::nullopt;
  const tasks::Samples& own = run.samples;
  tasks::Samples samples{.ids = std::vector<std::string>(json->at("samples").get<std::size_t>()),
                         .groups = json->at("groups"),
                         .labels = json->at("labels"),
                         .classes = own.classes,
                         .positive = own.positive,
                         .task = own.task,
                         .regions = own.regions,
                         .group_rules = own.group_rules};
  for (const Json& target : json->at("targets")) samples.targets.push_back(number_or_nan(target));
  return TestOutputs{samples, outputs_from_json(samples, json->at("outputs"))};
}

// Without test.json, the predictions and masks cannot be mistaken for a result, so user files are then kept.
void drop_test(const RunRecord& run, const Predictor& predictor) {
  const TestFiles files = predictor.test_files(run);
  Manifest manifest = run_manifest(run.folder);
  const bool scored = fs::exists(files.scores);
  for (const fs::path& path : files.all()) scored ? manifest.clear(path) : manifest.remove(path);
}

std::string hash_of_folds(const RunRecord& run, const Predictor& predictor) {
  Hasher hasher;
  bool any_done = false;
  for (const FoldKey& key : predictor.members(run)) {
    const FoldStatus status = read_result(run.files_of(key)).status;
    if (status == FoldStatus::pending) return "";
    if (status != FoldStatus::done) continue;
    any_done = true;
    // The stored JSON is hashed, so that the hash outlasts a change to FoldResult.
    hasher.add_field(json_line(read_json(run.files_of(key).result)));
  }
  return any_done ? hasher.hex() : "";
}

bool is_scored(const RunRecord& run, const Predictor& predictor) {
  const auto scores = read_test_scores(run, predictor);
  return scores && !scores->folds_hash.empty() && scores->folds_hash == hash_of_folds(run, predictor);
}

bool test_data_waits(const RunRecord& run) {
  return !run.shared().data.test.empty() &&
         std::ranges::any_of(predictors_of(run), [&](const Predictor& predictor) {
           return !hash_of_folds(run, predictor).empty() && !is_scored(run, predictor);
         });
}

void drop_stale_tests(const RunRecord& run, const std::set<std::string>& data_hashes) {
  for (const Predictor& predictor : predictors_of(run)) {
    const TestScores scores = read_test_scores(run, predictor).value_or(TestScores());
    const auto is_asked_for = [&](const std::string& hash) { return data_hashes.contains(hash); };
    if (std::ranges::none_of(scores.data_hashes, is_asked_for) || !is_scored(run, predictor))
      drop_test(run, predictor);
  }
}

}  // namespace cleanfold::records
