#pragma once

#include <string>
#include <vector>

#include "reports/summary.hpp"

namespace cleanfold::reports {

/// Plain text in rows of equal length, the header first. A table with nothing to show has no rows.
struct ResultTable {
  std::string caption;
  std::vector<std::vector<std::string>> rows;
};

// The tables of a summary, from which every format is made.

/// The primary metric and the health of each fold in each arm, and the means.
ResultTable folds_table(const Summary& summary);
/// The mean and standard deviation of each metric, the primary metric first.
ResultTable metrics_table(const Summary& summary);
/// Each metric on the pooled predictions, with its interval.
ResultTable pooled_table(const Summary& summary);
/// Each fold's threshold, unless it is a fixed number.
ResultTable thresholds_table(const Summary& summary);
/// The paired difference of each comparison on data.test.
ResultTable test_comparison_table(const Summary& summary);
/// Each metric of each class or region of the masks.
ResultTable region_table(const Summary& summary, const ArmSummary& arm);
/// The corrected t-test of each comparison.
ResultTable paired_table(const Summary& summary);
/// The bootstrap of each arm and pair, and DeLong's test.
ResultTable out_of_fold_table(const Summary& summary);
/// The state of each final model, and what it took from the folds.
ResultTable final_table(const Summary& summary);
/// The scores on data.test, with a column for each ensemble and each final model.
ResultTable test_table(const Summary& summary);
/// The settings and the environments that are not the same for all arms.
ResultTable differences_table(const Summary& summary);

/// Takes a table with a column for each arm. With many arms, transposes it so that each arm is a row.
ResultTable fit_to_page(ResultTable table);

/// "pending", or the fold's health verdict.
std::string health_of(const records::FoldResult& fold);
/// health_of(), plus whether the fold was amended or recovered: "warning, recovered".
std::string fold_marks(const FoldSummary& fold);
/// "fold 2"; "repeat 1 fold 2" from the second repeat on.
std::string fold_name(const FoldSummary& fold);
/// "0.912 ± 0.020", and "(4 of 5 folds)" if some have no score.
std::string mean_and_deviation(const ArmSummary& arm, const std::string& metric);

}  // namespace cleanfold::reports
