#include "reports/differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "settings/schema.hpp"

namespace cleanfold::reports {
namespace {

// Paths are neutral settings, as their content is hashed, but a reader needs them to tell networks apart.
bool tells_arms_apart(const settings::Declaration& declaration) {
  const std::string& key = declaration.key();
  return !declaration.neutral || key == "folds.repeats" || (declaration.path && !key.starts_with("run."));
}

// `values` has a flat object for each arm.
std::vector<Variation> keys_that_differ(const std::vector<Json>& values) {
  std::vector<Variation> differing;
  std::set<std::string> seen;
  for (const Json& own : values) {
    for (const auto& entry : own.items()) {
      const std::string& key = entry.key();
      const auto agrees = [&](const Json& other) { return other.value(key, Json()) == entry.value(); };
      if (!seen.insert(key).second || std::ranges::all_of(values, agrees)) continue;
      differing.push_back({key});
      for (const Json& other : values) differing.back().values.push_back(other.value(key, Json()));
    }
  }
  return differing;
}

// All values of each tuned setting. The recipe's settings hold only the first candidate's value.
Json tuned_values(const records::Recipe& recipe) {
  Json tuned = Json::object();
  for (const Json& candidate : recipe.tune) {
    for (const auto& [key, value] : candidate.items()) {
      Json& values = tuned[key]["tune"];
      if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
    }
  }
  return tuned;
}

std::vector<Variation> settings_that_differ(const std::vector<ComparedArm>& compared_arms) {
  std::vector<Json> values;
  for (const ComparedArm& compared : compared_arms) {
    const records::Recipe& recipe = compared.recipe();
    Json& own = values.emplace_back();
    for (const settings::Declaration& declaration : settings::declarations()) {
      if (tells_arms_apart(declaration) && declaration.used_by(recipe.settings))
        own[declaration.key()] = declaration.field.get(recipe.settings);
    }
    own.update(tuned_values(recipe));
    for (const auto& [key, hash] : recipe.hashes) {
      const auto replaced = [&, &key = key, &hash = hash](const ComparedArm& other) {
        const settings::Field& field = settings::find_declaration(key)->field;
        const records::Recipe& theirs = other.recipe();
        return theirs.hashes.contains(key) && theirs.hashes.at(key) != hash &&
               field.get(theirs.settings) == field.get(recipe.settings);
      };
      if (key.starts_with("model.") && std::ranges::any_of(compared_arms, replaced))
        own[key + " (hash)"] = hash;
    }
  }
  return keys_that_differ(values);
}

bool prepared_alike(const ComparedArm& a, const ComparedArm& b) {
  const settings::Settings& x = a.recipe().settings;
  const settings::Settings& y = b.recipe().settings;
  return std::ranges::all_of(settings::declarations(), [&](const settings::Declaration& declaration) {
    const std::string& key = declaration.key();
    const bool shapes_samples = (key.starts_with("data.") || key.starts_with("preprocess.")) &&
                                key != "preprocess.normalize" && !declaration.neutral && !declaration.shared;
    return !shapes_samples || !(declaration.used_by(x) || declaration.used_by(y)) ||
           declaration.field.get(x) == declaration.field.get(y);
  });
}

bool same_content(const ComparedArm& a, const ComparedArm& b) {
  return a.recipe().hashes.at("data") == b.recipe().hashes.at("data");
}

std::vector<std::string> data_that_differs(const std::vector<ComparedArm>& compared_arms,
                                           const std::optional<std::string>& reference) {
  const auto named =
      std::ranges::find_if(compared_arms, [&](const ComparedArm& e) { return reference == e.name; });
  const records::RunRecord* reference_run = named == compared_arms.end() ? nullptr : named->run;
  enum Finding { unknown, same, different };
  std::map<std::pair<const records::RunRecord*, const records::RunRecord*>, Finding> findings;
  for (auto a = compared_arms.begin(); a != compared_arms.end(); ++a) {
    for (auto b = a + 1; b != compared_arms.end(); ++b) {
      if (a->run == b->run) continue;
      if (reference_run != nullptr && a->run != reference_run && b->run != reference_run) continue;
      Finding& finding = findings[{a->run, b->run}];
      finding = std::max(finding, content_differs(*a, *b) ? different
                                  : same_content(*a, *b)  ? same
                                                          : unknown);
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [runs, finding] : findings) {
    if (finding == same) continue;
    sentences.push_back(fmt::format("{} and {} have the same ids and labels, but {}.",
                                    display_path(runs.first->folder), display_path(runs.second->folder),
                                    finding == different
                                        ? "the content of their data differs under the same preprocessing, "
                                          "which may be what their scores differ by"
                                        : "read or preprocess their samples differently, so it is not known "
                                          "whether their files were the same"));
  }
  return sentences;
}

}  // namespace

bool content_differs(const ComparedArm& a, const ComparedArm& b) {
  return !same_content(a, b) && prepared_alike(a, b);
}

Json environment_of(const records::RunRecord& run) {
  const Json file = read_json_if_present(run.folder / "environment.json").value_or(Json::object());
  Json environment = file.value("versions", Json::object());
  std::set<std::string> devices;
  for (const Json& device : file.value("devices", Json::array())) devices.insert(device.value("name", ""));
  environment["devices"] = devices;
  return environment;
}

ArmDifferences differences_between(const std::vector<ComparedArm>& compared_arms,
                                   const std::optional<std::string>& reference) {
  std::vector<Json> environments;
  for (std::size_t i = 0; i < compared_arms.size(); ++i) {
    const bool same_run = i > 0 && compared_arms[i].run == compared_arms[i - 1].run;
    environments.push_back(same_run ? environments.back() : environment_of(*compared_arms[i].run));
  }
  return {settings_that_differ(compared_arms), keys_that_differ(environments),
          data_that_differs(compared_arms, reference)};
}

}  // namespace cleanfold::reports
