#include <fmt/format.h>

#include <algorithm>

#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

struct Item {
  const char* topic;
  const char* section = "";  // the id of the one that answers it
  const char* left = "";     // what that leaves for the author, or what would answer it
};

// The topics of CLAIM's 2024 update, in its order.
std::vector<Item> items_for(const ReportContext& context) {
  const Summary& summary = context.summary;
  const bool is_tested =
      std::ranges::any_of(summary.arms, [](const ArmSummary& arm) { return arm.test.has_value(); });
  const bool has_saliency = std::ranges::any_of(context.arms, [&](const PlottedArm& arm) {
    return !context.samples().task->has_masks &&
           fs::exists(context.run.files_of(arm.summary.folds.front().key).previews);
  });
  return {{"The title names the AI method"},
          {"A structured abstract"},
          {"Background and intended use"},
          {"Aims and hypotheses"},
          {"Prospective or retrospective"},
          {"The goal of the study"},
          {"Sources of the data"},
          {"Who was included and excluded"},
          {"Preprocessing", "methods", "any steps before cleanfold"},
          {"Any subsets that were selected"},
          {"De-identification"},
          {"Missing data", "methods", "what was dropped beforehand"},
          {"How the images were acquired"},
          {"How the reference standard was obtained"},
          {"Why that reference standard"},
          {"Who annotated"},
          {"How the test set was annotated"},
          {"Agreement between and within raters"},
          {"How the data was partitioned", "methods"},
          {"The level at which partitions are disjoint", "methods",
           summary.groups ? "" : "whether a patient has several samples"},
          {"The intended sample size"},
          {"The model", "methods"},
          {"Software", "methods"},
          {"Initial weights", "methods"},
          {"Training", "methods"},
          {"How the final model was selected", "methods"},
          {"Ensembling", is_tested ? "methods" : "", is_tested ? "" : "no reported score uses an ensemble"},
          {"Metrics", "metrics"},
          {"Significance and uncertainty", "methods"},
          {"Robustness", summary.cohort.empty() ? "audit" : "subgroups", "any other sensitivity analysis"},
          {"Explainability", has_saliency ? "worst" : ""},
          {"Evaluation on internal data", "scores"},
          {"Testing on external data", is_tested ? "metrics" : "",
           is_tested ? "where that data is from" : "set data.test"},
          {"Trial registration"},
          {"Numbers included and excluded", "folds", "the exclusions"},
          {"The cohort in each partition", "subgroups", summary.cohort.empty() ? "set metrics.by" : ""},
          {"Performance with its uncertainty", "metrics"},
          {"Diagnostic accuracy and its precision", "predictions"},
          {"Analysis of failures", "worst", "what they have in common"},
          {"Limitations", "conclusion", "those of the design"},
          {"What follows for practice"},
          {"The full protocol", "methods", "where it is published"},
          {"Availability of code, model and data"},
          {"Funding"}};
}

}  // namespace

std::string checklist_section(const ReportContext& context, const std::vector<Section>& sections) {
  std::string lines;
  for (const auto& [topic, id, left] : items_for(context)) {
    const auto section = std::ranges::find_if(sections, [wanted = std::string_view(id)](const Section& one) {
      return one.id == wanted && !one.inner.empty();
    });
    const bool is_answered = section != sections.end();
    const std::string link = is_answered ? fmt::format("<a href=\"#{}\">{}</a>", id, section->heading) : "";
    const std::string rest = *left != 0 ? fmt::format("{}for the author: {}", is_answered ? "; " : "", left)
                             : is_answered ? ""
                                           : "for the author";
    lines += fmt::format("<li>{}: {}<i>{}</i></li>\n", topic, link, rest);
  }
  return paragraph(
             "The 44 items of the Checklist for Artificial Intelligence in Medical Imaging (Tejani and "
             "others, 2024), in "
             "short. Fill in the journal's own form from these.",
             "note") +
         "<ol class=\"checklist\">" + lines + "</ol>\n";
}

}  // namespace cleanfold::reports::html
