#include "records/fold_result.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "records/scores.hpp"

namespace cleanfold::records {

std::vector<int> majority_of_components(const std::vector<MaskInference>& folds) {
  std::map<int, std::size_t> votes;
  for (const MaskInference& fold : folds) {
    for (const int region : fold.largest_component) ++votes[region];
  }
  std::vector<int> regions;
  for (const auto& [region, count] : votes) {
    if (2 * count > folds.size()) regions.push_back(region);
  }
  return regions;
}

void FoldResult::set_attempts(const FoldKey& fold, const std::vector<Attempt>& all) {
  key = fold;
  last_attempt = all.empty() ? Attempt() : all.back();
  // A worker that resumes a moved fold continues the same attempt.
  moves = static_cast<int>(std::ranges::count(all, Outcome::moved, &Attempt::outcome)) -
          (last_attempt.outcome == Outcome::moved ? 1 : 0);
  attempts = static_cast<int>(all.size()) - moves;
}

void FoldResult::fail(Failure reason, const std::string& message) {
  status = FoldStatus::failed;
  failure = reason;
  error = message;
}

void to_json(Json& json, const FoldResult& value) {
  json = {{"format", 1}};
  json.update(value.key);
  json.erase("trial");
  CLEANFOLD_WRITE_FIELDS(status, attempts, moves)
  json.update({{"rank", value.last_attempt.rank},
               {"pid", value.last_attempt.pid},
               {"host", value.last_attempt.host},
               {"seconds", value.seconds},
               {"metrics", metric_values(value.metrics)},
               {"health", nullptr}});
  if (value.training) {
    json["health"] = value.health;
  } else if (value.status != FoldStatus::pending) {
    json["health"] = {{"verdict", value.health.verdict}, {"incidents", Json::array()}};
  }
  if (value.is_done()) json["undefined"] = metric_reasons(value.metrics);
  if (!value.thresholds.empty()) json["threshold"] = thresholds_to_json(value.thresholds);
  if (value.baseline_loss) json["baseline_loss"] = *value.baseline_loss;
  if (value.tuned) json["tuned"] = *value.tuned;
  if (value.choices) json["choices"] = *value.choices;
  if (value.inference) json["inference"] = *value.inference;
  if (value.training) json.update(*value.training);
  if (value.training && !value.training->scoring_rules) json.erase("scoring_rules");
  if (value.failure) json.update({{"failure", *value.failure}, {"error", value.error}});
  if (value.is_done()) json["files"] = value.files;
}

void from_json(const Json& json, FoldResult& value) {
  json.at("status").get_to(value.status);
  for (const char* key : {"metrics", "health", "samples"}) {
    if (value.is_done() && !json.value(key, Json()).is_object())
      throw std::invalid_argument(std::string("it lacks its ") + key);
  }
  CLEANFOLD_READ_FIELDS(seconds, health, tuned, choices, inference, failure, error, attempts, moves, files)
  CLEANFOLD_READ_FIELDS(baseline_loss)
  value.thresholds = thresholds_in(json);
  json.get_to(value.key);
  json.get_to(value.last_attempt);
  value.metrics =
      metrics_from(json.value("metrics", Json::object()), json.value("undefined", Json::object()));
  if (json.contains("samples")) value.training = json.get<TrainingReport>();
}

FoldResult read_result(const FoldFiles& files) {
  try {
    const auto json = read_json_if_present(files.result);
    return json ? json->get<FoldResult>() : FoldResult();
  } catch (const std::system_error&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError(fmt::format(
        "{} is damaged ({}); put it back, or train that fold again with --restart --arm ARM --fold {}",
        display_path(files.result), error.what(),
        files.folder.filename() == fold_label(FoldKey::final_fold) ? "final" : "N"));
  }
}

}  // namespace cleanfold::records
