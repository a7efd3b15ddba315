#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/comparison.hpp"
#include "reports/escape.hpp"
#include "reports/html/sections.hpp"
#include "reports/numbers.hpp"
#include "reports/remarks.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_verdicts = 3;
constexpr std::size_t most_labelled_cells = 30;
constexpr std::size_t most_cells = 500;

std::string verdict_box(const std::string& verdict, const std::string& evidence,
                        const std::string& outlook = "") {
  return fmt::format("<p class=\"verdict\"><b>{}</b> {}{}</p>\n", html_text(verdict), html_text(evidence),
                     outlook.empty() ? "" : " <span>" + html_text(outlook) + "</span>");
}

std::string lone_score(const std::string& name, const ArmSummary& arm, const std::string& metric) {
  std::string evidence = "The mean and standard deviation over the held-out folds.";
  if (arm.out_of_fold && arm.out_of_fold->ci95) {
    const Estimate estimate = format_estimate(arm.out_of_fold->value, arm.out_of_fold->ci95, false);
    evidence +=
        fmt::format(" Pooled, it is {} (95% bootstrap interval {}).", estimate.value, estimate.interval);
  }
  return verdict_box(
      fmt::format("{}{} {}", name.empty() ? "" : name + ": ", metric, mean_and_deviation(arm, metric)),
      evidence);
}

// With many arms, the clearest differences come first.
std::string verdicts(const ReportContext& context) {
  std::vector<const Comparison*> pairs;
  for (const Comparison& comparison : context.summary.comparisons) {
    if (comparison.paired_folds > 0) pairs.push_back(&comparison);
  }
  std::string inner;
  if (pairs.empty()) {
    for (const PlottedArm& arm : context.arms) {
      if (arm.summary.find(context.metric) != nullptr)
        inner += lone_score(context.run.arms.size() > 1 ? arm.name : "", arm.summary, context.metric);
    }
    return inner.empty() ? verdict_box("No fold has a score", "") : inner;
  }
  std::ranges::stable_sort(pairs, {},
                           [](const Comparison* pair) { return std::isnan(pair->p) ? 2 : pair->p; });
  std::vector<std::string> others;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (pairs.size() <= 2 || (i < most_verdicts && is_significant(*pairs[i]))) {
      inner += verdict_box(verdict_of(*pairs[i]), evidence_of(*pairs[i]), outlook_of(*pairs[i]));
    } else {
      others.push_back(describe_comparison(*pairs[i]) + ' ' + outlook_of(*pairs[i]));
    }
  }
  if (!inner.empty()) return inner + folded(count_of(others.size(), "more pair"), list(others));
  const auto& reference = context.summary.reference;
  const std::string finding = reference ? "differ from " + *reference : "be better than another";
  return verdict_box(fmt::format("No arm is shown to {} with this many folds", finding),
                     "The clearest pair: " + describe_comparison(*pairs.front()),
                     outlook_of(*pairs.front())) +
         folded(fmt::format("All {} pairs", others.size()), list(others));
}

std::string links_to_findings(const Summary& summary) {
  if (summary.audit.shortcuts.empty() && summary.audit.label_errors.empty()) return "";
  return fmt::format("<p class=\"note\">See the <a href=\"#audit\">audit</a>{}.</p>\n",
                     summary.cohort.empty() ? "" : " and the <a href=\"#subgroups\">subgroups</a>");
}

std::string state_box(const Summary& summary) {
  std::map<std::string, std::size_t> counts;
  std::size_t all = 0;
  std::size_t amended = 0;
  for (const ArmSummary& arm : summary.arms) {
    for (const FoldSummary& fold : arm.folds) {
      ++counts[health_of(fold)];
      ++all;
      if (fold.amended) ++amended;
    }
  }
  std::vector<std::string> troubles;
  std::string worst = "healthy";
  const auto add = [&](const char* kind, std::size_t count, const char* what) {
    if (count == 0) return;
    troubles.push_back(fmt::format("{} {}", count, what));
    if (worst == "healthy") worst = kind;
  };
  add("failed", counts["failed"], "failed");
  add("pending", counts["pending"], "not finished");
  add("warning", counts["warning"], "finished with a warning");
  add("warning", amended, "amended");
  return paragraph(troubles.empty() ? fmt::format("All {} folds finished, and are numerically healthy.", all)
                                    : fmt::format("Of {} folds: {}.", all, fmt::join(troubles, ", ")),
                   "state " + worst);
}

// Each cell has a symbol as well as a colour, for print and for colour-blind readers.
std::string cell(const FoldSummary& fold, const std::string& metric, bool dense) {
  const std::string health = health_of(fold);
  const char* sign = health == "healthy" ? "✓" : health == "warning" ? "!" : health == "failed" ? "✕" : "·";
  const std::string value = fold.is_done() ? tasks::format_score(tasks::value_of(fold.metrics, metric)) : "-";
  if (dense) {
    return fmt::format(R"(<div class="cell {}" title="{}: {}, {}">{}</div>)", html_text(health),
                       fold_name(fold), value, html_text(fold_marks(fold)), sign);
  }
  return fmt::format(R"(<div class="cell {}"><small>{}</small><b>{}</b><small>{} {}</small></div>)",
                     html_text(health), fold_name(fold), value, sign, html_text(fold_marks(fold)));
}

std::string health_grid(const ReportContext& context) {
  std::string inner;
  for (const ArmSummary& arm : context.summary.arms) {
    const std::vector<FoldSummary>& folds = arm.folds;
    const bool dense = folds.size() > most_labelled_cells;
    std::string cells;
    for (std::size_t i = 0; i < std::min(folds.size(), most_cells); ++i)
      cells += cell(folds[i], context.metric, dense);
    if (folds.size() > most_cells)
      cells += fmt::format("<small>and {} more</small>", folds.size() - most_cells);
    inner += fmt::format("<div><b>{}</b><small>{} {}</small></div><div class=\"cells{}\">{}</div>\n",
                         html_text(arm.name), html_text(context.metric),
                         mean_and_deviation(arm, context.metric), dense ? " dense" : "", cells);
  }
  return "<div class=\"grid\">" + inner + "</div>\n";
}

}  // namespace

std::string conclusion_section(const ReportContext& context) {
  const std::size_t arms = context.run.arms.size();
  const std::string leaks = describe_leaks(context.summary);
  const std::string doubts = (leaks.empty() ? "" : verdict_box(leak_verdict, leaks)) +
                             list(threats(context.summary), "threats") + links_to_findings(context.summary);
  return verdicts(context) + titled("What threatens it", doubts) + state_box(context.summary) +
         health_grid(context) + folded("Other notes", list(asides(context.summary))) +
         paragraph(context.arms.size() == arms
                       ? ""
                       : fmt::format("The plots show the {} of the {} arms with the best mean {}.",
                                     context.arms.size(), arms, context.metric),
                   "note");
}

}  // namespace cleanfold::reports::html
