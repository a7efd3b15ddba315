#pragma once

#include "reports/gathering/gather.hpp"
#include "reports/html/markup.hpp"
#include "reports/html/page.hpp"

namespace cleanfold::reports::html {

/// An arm that the plots show.
struct PlottedArm {
  std::string name;
  const ArmSummary& summary;
  Pen pen;
  int repeat;              // the repeat with the most predictions
  tasks::Outputs outputs;  // from that repeat, so each sample occurs at most once
};

/// The input of every section of the report.
struct ReportContext {
  const records::RunRecord& run;
  const Summary& summary;
  std::string metric;
  std::vector<PlottedArm> arms;            // the best arms, at most one for each pen, in the file's order
  const tasks::Samples* groups = nullptr;  // if set, the arms' outputs are those of these groups

  const tasks::Samples& samples() const { return groups != nullptr ? *groups : run.samples; }
};

// The inner HTML of each section; empty if the run has nothing for it. Each section's size is bounded,
// however many samples, epochs, folds or classes there are.

std::string conclusion_section(const ReportContext& context);
std::string scores_section(const ReportContext& context);
std::string metrics_section(const ReportContext& context);
std::string subgroups_section(const ReportContext& context);
std::string audit_section(const ReportContext& context);
std::string training_section(const ReportContext& context);
std::string curves_section(const ReportContext& context);
std::string confusion_section(const ReportContext& context);
std::string residuals_section(const ReportContext& context);
std::string overlap_section(const ReportContext& context);
std::string worst_cases_section(const ReportContext& context);
std::string overlays_section(const ReportContext& context);
std::string composition_section(const ReportContext& context);
std::string copies_section(const ReportContext& context);
std::string timeline_section(const ReportContext& context);
std::string methods_section(const ReportContext& context);

/// `sections` are those that come before it.
std::string checklist_section(const ReportContext& context, const std::vector<Section>& sections);

}  // namespace cleanfold::reports::html
