#include "reports/comparison.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "folds/metrics.hpp"
#include "reports/numbers.hpp"
#include "reports/statistics/moments.hpp"

namespace cleanfold {
namespace {

constexpr double significance = 0.05;

// All but the arms' names.
Json paired_test(const Json& a_folds, const Json& b_folds, const std::string& metric, double samples) {
  std::vector<double> differences;
  double held_out = 0;
  double trained_on = 0;
  int altered = 0;
  for (std::size_t i = 0; i < a_folds.size(); ++i) {
    const auto score = [&](const Json& folds) {
      return number_or_nan(folds[i].at("metrics").value(metric, Json()));
    };
    const auto is_altered = [&](const Json& folds) {
      return folds[i].contains("amended") || folds[i].at("health").value("recovered", false);
    };
    const double difference = score(a_folds) - score(b_folds);
    if (std::isnan(difference)) continue;
    differences.push_back(difference);
    // All that the fold could draw on, so that it is the same for both arms whatever share each uses.
    const double size = a_folds[i].at("samples").at("held_out");
    held_out += size;
    trained_on += samples - size;
    if (is_altered(a_folds) || is_altered(b_folds)) ++altered;
  }
  const auto [mean, variance] = moments_of(differences);
  Json test = {{"metric", metric},        {"difference", finite_or_null(mean)},
               {"ci95", nullptr},         {"p", nullptr},
               {"p_holm", nullptr},       {"n", differences.size()},
               {"folds", a_folds.size()}, {"altered_folds", altered}};
  // Equal differences, as between coarse scores, say nothing about their spread.
  if (differences.size() < 2 || variance < 1e-24) {
    test["undefined"] = differences.size() < 2 ? "fewer than two folds have a score in both arms"
                                               : "the difference is the same in every fold";
    return test;
  }
  const auto count = static_cast<double>(differences.size());
  const double error = std::sqrt(variance * (1 / count + held_out / trained_on));
  const boost::math::students_t distribution(count - 1);
  const double margin = error * quantile(complement(distribution, significance / 2));
  test["ci95"] = {mean - margin, mean + margin};
  test["p"] = 2 * cdf(complement(distribution, std::abs(mean) / error));
  return test;
}

void add_holm(Json& comparisons) {
  std::vector<Json*> tested;
  for (Json& comparison : comparisons) {
    if (comparison.at("p").is_number()) tested.push_back(&comparison);
  }
  std::ranges::sort(tested, {}, [](const Json* comparison) { return comparison->at("p").get<double>(); });
  double adjusted = 0;
  for (std::size_t i = 0; i < tested.size(); ++i) {
    adjusted = std::max(adjusted, static_cast<double>(tested.size() - i) * tested[i]->at("p").get<double>());
    (*tested[i])["p_holm"] = std::min(adjusted, 1.0);
  }
}

}  // namespace

Json reference_arm(const Json& summary, const std::vector<ComparedArm>& compared_arms) {
  if (compared_arms.size() < 2) return nullptr;
  if (const auto chosen = std::ranges::find_if(compared_arms, &ComparedArm::is_reference);
      chosen != compared_arms.end())
    return chosen->name;
  if (compared_arms.size() <= few_arms) return nullptr;
  const auto scored_folds = "/metrics"_json_pointer / summary.at("primary_metric").get<std::string>() / "n";
  for (const auto& [name, arm] : summary.at("arms").items()) {
    if (arm.value(scored_folds, 0) >= 2) return name;
  }
  return compared_arms.front().name;
}

Json compare_arms(const Json& summary) {
  const Json& arms = summary.at("arms");
  const Json& reference = summary.at("reference");
  Json comparisons = Json::array();
  const auto compare = [&](const auto& a, const auto& b) {
    comparisons.emplace_back(Json{{"a", a.key()}, {"b", b.key()}})
        .update(
            paired_test(a->at("folds"), b->at("folds"), summary.at("primary_metric"), summary.at("samples")));
  };
  const auto against = reference.is_null() ? arms.end() : arms.find(reference.get<std::string>());
  for (auto a = arms.begin(); a != arms.end(); ++a) {
    if (reference.is_null()) {
      for (auto b = arms.begin(); b != a; ++b) compare(a, b);
    } else if (a != against) {
      compare(a, against);
    }
  }
  add_holm(comparisons);
  return comparisons;
}

bool is_significant(const Json& comparison) {
  return number_or_nan(comparison.at("p_holm")) < significance;
}

std::string verdict_of(const Json& comparison) {
  const std::string a = comparison.at("a");
  const std::string b = comparison.at("b");
  if (comparison.contains("undefined")) return fmt::format("{} against {} cannot be tested", a, b);
  if (!is_significant(comparison))
    return fmt::format("{} and {} are not distinguishable with this many folds", a, b);
  const bool better =
      (comparison.at("difference") < 0) == lower_is_better(comparison.at("metric").get<std::string>());
  return fmt::format("{} is {} than {}", a, better ? "better" : "worse", b);
}

std::string evidence_of(const Json& comparison) {
  if (comparison.contains("undefined")) return comparison.at("undefined").get<std::string>() + '.';
  const Estimate estimate = format_estimate(comparison.at("difference"), comparison.at("ci95"), true);
  const int count = comparison.at("n");
  const int folds = comparison.at("folds");
  const int altered = comparison.at("altered_folds");
  return fmt::format("{} {} ({}95% interval {}), p = {}{}, over {}{} folds{}{}.",
                     comparison.at("metric").get<std::string>(), estimate.value,
                     comparison.at("p") == comparison.at("p_holm") ? "" : "uncorrected ", estimate.interval,
                     format_p(comparison.at("p_holm")),
                     comparison.at("p") == comparison.at("p_holm") ? "" : " after Holm's correction",
                     count == folds ? "" : fmt::format("{} of ", count), folds,
                     altered == 0 ? "" : fmt::format(", {} of them amended or recovered", altered),
                     comparison.contains("different_data") ? ", but on data whose content differs" : "");
}

std::string describe_comparison(const Json& comparison) {
  return verdict_of(comparison) + ": " + evidence_of(comparison);
}

}  // namespace cleanfold
