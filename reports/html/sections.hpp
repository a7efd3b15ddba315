#pragma once

#include "reports/gather.hpp"
#include "reports/html/markup.hpp"

namespace cleanfold::html {

/// An arm that the plots show.
struct PlottedArm {
  std::string name;
  const ArmSummary& summary;
  Pen pen;
  int repeat;       // the repeat with the most predictions
  Outputs outputs;  // from that repeat, so each sample occurs at most once
};

/// The input of every section of the report.
struct Subject {
  const RunRecord& run;
  const Summary& summary;
  std::string metric;
  std::vector<PlottedArm> arms;  // the best arms, at most one for each pen, in the file's order

  const Samples& samples() const { return run.samples; }
};

// The inner HTML of each section; empty if the run has nothing for it. Each section's size is bounded,
// however many samples, epochs, folds or classes there are.

std::string conclusion_section(const Subject& subject);
std::string scores_section(const Subject& subject);
std::string training_section(const Subject& subject);
std::string curves_section(const Subject& subject);
std::string confusion_section(const Subject& subject);
std::string residuals_section(const Subject& subject);
std::string overlap_section(const Subject& subject);
std::string worst_cases_section(const Subject& subject);
std::string overlays_section(const Subject& subject);
std::string make_up_section(const Subject& subject);
std::string copies_section(const Subject& subject);
std::string timeline_section(const Subject& subject);
std::string methods_section(const Subject& subject);

}  // namespace cleanfold::html
