#pragma once

#include "reports/gather.hpp"
#include "reports/html/markup.hpp"

namespace cleanfold::html {

/// An arm that the plots show.
struct PlottedArm {
  std::string name;
  const ArmSummary& summary;
  Pen pen;
  int repeat;       // the one with the most predictions
  Outputs outputs;  // that repeat's, so each sample is there at most once
};

/// What every section is made from.
struct Subject {
  const RunRecord& run;
  const Summary& summary;
  std::string metric;
  std::vector<PlottedArm> arms;  // as many as there are pens: the best, in the file's order

  const Samples& samples() const { return run.samples; }
};

// The inner HTML of each section; empty if the run has nothing for it. None grows without bound with the
// samples, epochs, folds or classes.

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
