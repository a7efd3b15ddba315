#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "folds/units.hpp"
#include "records/cohort_file.hpp"
#include "reports/audit_advice.hpp"
#include "reports/audit_tables.hpp"
#include "reports/escape.hpp"
#include "reports/html/pictures.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_shortcuts_shown = 20;
constexpr std::size_t most_labels_shown = 24;
constexpr std::size_t most_rows_unfolded = 16;

std::string shortcuts_part(const records::RunRecord& run, const Summary& summary) {
  if (!fs::exists(run.folder / records::cohort_file))
    return paragraph(
        "They were not looked for. To do so, run the experiment again; no finished fold is trained.");
  const Audit& audit = summary.audit;
  if (audit.attributes == 0)
    return paragraph(
        "There was nothing to check: no unused column, and no property in which the files differ.");
  std::string inner = paragraph(fmt::format(
      "Columns that a network was not given, and properties in which the files differ: {} checked, of which "
      "{} the label alone.",
      audit.attributes,
      audit.shortcuts.empty() ? "none predicts" : count_of(audit.shortcuts.size(), "predicts", "predict")));
  for (const Shortcut& shortcut :
       std::span(audit.shortcuts).first(std::min(audit.shortcuts.size(), most_shortcuts_shown))) {
    std::string advice = advice_on(shortcut) + '.';
    advice[0] = 'T';
    const ResultTable within = breakdown_table(summary, shortcut.within);
    inner += paragraph(advice, "state warning") + (within.rows.size() > most_rows_unfolded
                                                       ? folded("The scores within its values", table(within))
                                                       : table(within));
  }
  return inner;
}

// The slice that a judge went by, as the middle one of a volume or the first of a group may show nothing.
std::string telling_thumbnail(const ReportContext& context, int row) {
  const tasks::Samples& samples = context.samples();
  for (const PlottedArm& arm : context.arms) {
    const records::FoldKey key{arm.name, arm.repeat, context.run.splits[arm.repeat][row]};
    const auto cache = open_cache(context.run.recipe_of(key).cache);
    if (!cache || std::ranges::count(context.summary.audit.judges, arm.name) == 0) continue;
    for (const records::SaliencyMap& map : records::read_saliency_maps(context.run.files_of(key).previews)) {
      if (context.summary.counts_groups()
              ? folds::group_name(samples, map.row) == folds::group_name(samples, row)
              : map.row == row)
        return thumbnail(*cache, map.sample, map.slice);
    }
  }
  return "";
}

std::string doubted_labels(const ReportContext& context, std::span<const LabelError> errors) {
  const auto pictured = std::ranges::min_element(  // an arm with images, if there is one
      context.run.arms, {}, [](const records::ArmRecord& arm) { return arm.recipe.features.size(); });
  const auto cache = open_cache(pictured->recipe.cache);
  ResultTable listed{"The most doubtful first.",
                     {{"sample", "labelled", "looks like", "probability of its label"}}};
  std::string cards;
  for (const LabelError& error : errors) {
    const std::string probability = fmt::format("{:.1f}%", 100 * error.probability);
    listed.rows.push_back({error.id, error.label, error.suggested, probability});
    std::string picture = telling_thumbnail(context, error.row);
    if (picture.empty() && cache) picture = thumbnail(*cache, context.samples().cache_row(error.row));
    if (picture.empty()) continue;
    cards +=
        fmt::format("<div class=\"case\">{}<b>{}</b>labelled: {} ({})<br>looks like: {}</div>\n", picture,
                    html_text(error.id), html_text(error.label), probability, html_text(error.suggested));
  }
  return cards.empty() ? table(listed) : "<div class=\"cases\">" + cards + "</div>\n";
}

std::string labels_part(const ReportContext& context) {
  const Audit& audit = context.summary.audit;
  if (!context.samples().task->classifies_samples) return "";
  if (audit.judges.empty())
    return paragraph("The labels were not checked, as no arm predicts them well enough.");
  const std::span errors(audit.label_errors);
  if (errors.empty())
    return paragraph(
        fmt::format("The held-out predictions of {} clearly contradict no label.", list_some(audit.judges)));
  return paragraph(fmt::format(
             "The held-out predictions of {} clearly contradict {}, which {} lists. Many such cases are only "
             "hard. Have them read again; dropping or relabelling them on a network's word would inflate the "
             "score.",
             list_some(audit.judges), count_of(errors.size(), "label"), records::label_errors_file)) +
         doubted_labels(context, errors.first(std::min(errors.size(), most_labels_shown)));
}

}  // namespace

std::string audit_section(const ReportContext& context) {
  if (context.samples().task->has_masks) return "";
  return paragraph("No finding here has changed a score.", "note") +
         titled("Shortcuts", shortcuts_part(context.run, context.summary)) +
         titled("Labels", labels_part(context));
}

}  // namespace cleanfold::reports::html
