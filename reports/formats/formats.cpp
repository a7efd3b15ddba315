#include "reports/formats/formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/audit_tables.hpp"
#include "reports/escape.hpp"
#include "reports/remarks.hpp"
#include "reports/summary_tables.hpp"
#include "reports/table.hpp"

namespace cleanfold::reports {
namespace {

using Escape = std::string (*)(std::string_view);

std::string joined(std::vector<std::string> cells, Escape escape, std::string_view separator) {
  for (std::string& cell : cells) cell = escape(cell);
  return fmt::format("{}", fmt::join(cells, separator));
}

std::string markdown_table(const ResultTable& table) {
  std::string text = markdown_text(table.caption) + "\n\n";
  for (const auto& row : table.rows) {
    text += fmt::format("| {} |\n", joined(row, markdown_text, " | "));
    if (&row == table.rows.data())
      text += fmt::format("|{}|\n", fmt::join(std::vector<std::string>(row.size(), "---"), "|"));
  }
  return text;
}

std::string latex_table(const ResultTable& table) {
  std::string body;
  for (const auto& row : table.rows) {
    body += fmt::format("    {} \\\\\n", joined(row, latex_text, " & "));
    if (&row == table.rows.data()) body += "    \\midrule\n";
  }
  return fmt::format(
      "\\begin{{table}}[htbp]\n  \\centering\n  \\caption{{{}}}\n  \\begin{{tabular}}{{l{}}}\n    "
      "\\toprule\n{}"
      "    \\bottomrule\n  \\end{{tabular}}\n\\end{{table}}\n",
      latex_text(table.caption), std::string(table.rows.front().size() - 1, 'c'), body);
}

std::string document(const Summary& summary, std::string (*render)(const ResultTable&), Escape escape) {
  std::vector<std::string> blocks;
  std::vector tables = {fit_to_page(metrics_table(summary)), paired_table(summary),
                        out_of_fold_table(summary), fit_to_page(pooled_table(summary)),
                        fit_to_page(thresholds_table(summary))};
  std::ranges::move(subgroup_tables(summary), std::back_inserter(tables));
  tables.insert(tables.end(), {cohort_table(summary), fit_to_page(final_table(summary)),
                               fit_to_page(test_table(summary)), test_comparison_table(summary),
                               fit_to_page(folds_table(summary)), fit_to_page(differences_table(summary))});
  for (const ResultTable& table : tables) {
    if (!table.rows.empty()) blocks.push_back(render(table));
  }
  for (const std::string& note : all_notes(summary)) blocks.push_back(escape(note) + '\n');
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

}  // namespace

const std::vector<std::string>& summary_formats() {
  static const std::vector<std::string> formats = {"text", "markdown", "csv", "latex", "json"};
  return formats;
}

std::string format_summary(const Summary& summary, const std::string& format) {
  if (format == "json") return json_document(summary);
  if (format == "csv") return summary_csv(summary);
  if (format == "markdown") return document(summary, markdown_table, markdown_text);
  if (format == "latex")
    return "% Needs \\usepackage{booktabs}.\n" + document(summary, latex_table, latex_text);
  return summary_table(summary, /*in_full=*/true);
}

}  // namespace cleanfold::reports
