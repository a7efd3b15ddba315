#include "reports/table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/console.hpp"
#include "base/text.hpp"
#include "reports/audit_tables.hpp"
#include "reports/comparison.hpp"
#include "reports/numbers.hpp"
#include "reports/remarks.hpp"
#include "reports/summary_tables.hpp"

namespace cleanfold::reports {

std::string summary_table(const Summary& summary, bool in_full) {
  ResultTable folds = folds_table(summary);
  ResultTable means = metrics_table(summary);
  // With few arms, append the means to the table of folds, which already ends with the primary metric's mean.
  if (summary.arms.size() <= few_arms) {
    if (means.rows.size() > 2) {
      folds.rows.emplace_back();
      folds.rows.insert(folds.rows.end(), means.rows.begin() + 2, means.rows.end());
    }
    means = {};
  }
  std::string text = align_columns(fit_to_page(folds).rows);
  const std::vector tables = {fit_to_page(means),
                              out_of_fold_table(summary),
                              in_full ? fit_to_page(pooled_table(summary)) : ResultTable(),
                              fit_to_page(thresholds_table(summary)),
                              fit_to_page(final_table(summary)),
                              fit_to_page(test_table(summary)),
                              test_comparison_table(summary),
                              in_full ? cohort_table(summary) : ResultTable(),
                              in_full ? fit_to_page(differences_table(summary)) : ResultTable()};
  for (const ResultTable& table : tables) {
    if (!table.rows.empty()) text += '\n' + align_columns(table.rows);
  }
  for (const ResultTable& table : subgroup_tables(summary)) {
    if (!table.rows.empty())
      text += '\n' + align_columns(table.rows) + console::printable_line(table.caption) + '\n';
  }
  std::string notes;
  for (const std::string& note : all_notes(summary)) notes += console::printable_line(note) + '\n';
  return notes.empty() ? text : text + '\n' + notes;
}

std::string describe_result(const records::FoldResult& fold, const std::string& metric) {
  if (fold.metrics.empty()) return fold_marks({fold});  // a final model has no score
  return fmt::format("{} {}, {}", metric, tasks::format_score(tasks::value_of(fold.metrics, metric)),
                     fold_marks({fold}));
}

std::string describe_progress(const records::Progress& progress) {
  if (std::isfinite(progress.scored)) return fmt::format("{} {:.0f}%", progress.phase, 100 * progress.scored);
  if (progress.phase != "training") return progress.phase;
  std::string text = fmt::format("epoch {}/{}", progress.epoch, progress.epochs);
  if (std::isfinite(progress.seconds_left))
    text += fmt::format(", {} left", format_seconds(progress.seconds_left));
  if (std::isfinite(progress.loss)) text += fmt::format(", loss {:.3f}", progress.loss);
  return text;
}

}  // namespace cleanfold::reports
