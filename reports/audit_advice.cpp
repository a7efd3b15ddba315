#include "reports/audit_advice.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace cleanfold::reports {
namespace {

constexpr std::size_t most_shortcuts_named = 3;

// Empty unless two intervals are apart.
std::string widest_gap(const Breakdown& breakdown) {
  struct Scored {
    std::string text;
    records::Interval interval;
  };
  std::vector<Scored> scored;
  for (const Subgroup& subgroup : breakdown.subgroups) {
    const PooledMetric score = subgroup.against_other_class.value_or(subgroup.metrics.front());
    if (subgroup.is_small || !score.ci95) continue;
    // A perfect score has no spread in the bootstrap. The rule of three bounds the errors that were not seen.
    const auto [low, high] = *score.ci95;
    const double unseen = low == high ? 3.0 / subgroup.units : 0;
    scored.push_back({fmt::format(R"({} for "{}")", tasks::format_score(score.value), subgroup.level),
                      {low - unseen, high + unseen}});
  }
  if (scored.empty()) return "";
  const Scored low = std::ranges::min(scored, {}, [](const Scored& one) { return one.interval[1]; });
  const Scored high = std::ranges::max(scored, {}, [](const Scored& one) { return one.interval[0]; });
  return low.interval[1] < high.interval[0] ? low.text + " and " + high.text : "";
}

}  // namespace

std::string name_of(const Shortcut& shortcut) {
  return shortcut.is_of_files ? "the " + shortcut.attribute
                              : fmt::format(R"(the column "{}")", shortcut.attribute);
}

std::string advice_on(const Shortcut& shortcut) {
  return fmt::format(
      "{} predicts {} by itself, with an AUC of {:.2f}, so a network may have learnt its traces instead of "
      "the finding. See whether the score holds within its values, and test on data in which the two are not "
      "tied. If it follows from the label, or is a real sign of it, list it in audit.ignore",
      name_of(shortcut), shortcut.target, shortcut.auc);
}

std::string advice_on(const LabelError& error) {
  return fmt::format(
      R"(it is labelled "{}", to which the held-out predictions give {:.1f}%; check whether it is "{}". Never drop )"
      "or relabel a sample only because a network disagrees, as that inflates the score",
      error.label, 100 * error.probability, error.suggested);
}

std::vector<std::string> audit_remarks(const Summary& summary) {
  std::vector<std::string> remarks, further;
  for (const Shortcut& shortcut : summary.audit.shortcuts) {
    if (remarks.size() == most_shortcuts_named) {
      further.push_back(shortcut.attribute);
      continue;
    }
    remarks.push_back(
        fmt::format("Possible shortcut: {} predicts {} by itself (AUC {:.2f}). The report's audit has "
                    "the scores within its values",
                    name_of(shortcut), shortcut.target, shortcut.auc));
  }
  if (!further.empty()) remarks.push_back("Further possible shortcuts: " + list_some(further));
  if (const std::size_t count = summary.audit.label_errors.size(); count > 0) {
    remarks.push_back(
        fmt::format("{} may be wrong or only hard: the held-out predictions clearly disagree; see {}",
                    count_of(count, "label"), records::label_errors_file));
  }
  for (const ArmSummary& arm : summary.arms) {
    for (const Breakdown& breakdown : arm.breakdowns) {
      if (const std::string gap = widest_gap(breakdown); !gap.empty())
        remarks.push_back(fmt::format("{}: its {} differs by {}: {}", arm.name, summary.primary_metric,
                                      breakdown.attribute, gap));
    }
  }
  return remarks;
}

}  // namespace cleanfold::reports
