#include "base/text.hpp"
#include "reports/comparison.hpp"
#include "reports/escape.hpp"
#include "reports/formats/formats.hpp"
#include "reports/remarks.hpp"
#include "reports/summary_tables.hpp"
#include "settings/schema.hpp"

namespace cleanfold {
namespace {

class Sheet {
 public:
  /// Takes the members of `figures` that have a column, and then those of `more`.
  void add(const char* kind, Json figures, const Json& more = Json::object()) {
    figures.update(more);
    figures["kind"] = kind;
    if (const Json interval = figures.value("ci95", Json()); interval.is_array())
      figures.update({{"low", interval[0]}, {"high", interval[1]}});
    std::vector<std::string> cells;
    for (const std::string& column : columns_) {
      const Json value = figures.value(column, Json());
      cells.push_back(value.is_string() ? spreadsheet_text(value.get<std::string>())
                      : value.is_null() ? ""
                                        : value.dump());
    }
    text_ += csv_line(cells);
  }
  const std::string& text() const { return text_; }

 private:
  std::vector<std::string> columns_ = {"kind", "arm",  "versus", "metric", "repeat", "fold",  "value", "std",
                                       "low",  "high", "p",      "p_holm", "n",      "folds", "note"};
  std::string text_ = csv_line(columns_);
};

void add_arm(Sheet& sheet, const std::string& name, const Json& arm, const std::string& primary) {
  const Json own = {{"arm", name}, {"metric", primary}, {"folds", arm.at("folds").size()}};
  for (const auto& [metric, figures] : arm.at("metrics").items()) {
    sheet.add("mean", own,
              {{"metric", metric},
               {"value", figures.at("mean")},
               {"std", figures.at("std")},
               {"n", figures.at("n")},
               {"note", figures.value("undefined", Json())}});
  }
  for (const Json& fold : arm.at("folds")) {
    sheet.add("fold", own,
              {{"repeat", fold.at("repeat")},
               {"fold", fold.at("fold")},
               {"value", fold.at("metrics").value(primary, Json())},
               {"note", fold_marks(fold)}});
  }
  if (arm.contains("out_of_fold")) sheet.add("out_of_fold", own, arm.at("out_of_fold"));
  if (!arm.contains("test")) return;
  for (const auto& [metric, value] : arm.at("test").at("metrics").items())
    sheet.add("test", own, {{"metric", metric}, {"value", value}, {"n", arm.at("test").at("folds")}});
}

void add_comparison(Sheet& sheet, const Json& comparison) {
  const Json pair = {{"arm", comparison.at("a")},
                     {"versus", comparison.at("b")},
                     {"metric", comparison.at("metric")},
                     {"folds", comparison.at("folds")}};
  const auto add = [&](const char* kind, Json figures) {
    figures["value"] = Json(figures.at("difference"));
    sheet.add(kind, pair, figures);
  };
  Json paired = comparison;
  paired["note"] = describe_comparison(comparison);
  add("paired", paired);
  if (comparison.contains("out_of_fold")) add("out_of_fold", comparison.at("out_of_fold"));
  if (!comparison.contains("delong")) return;
  const Json& test = comparison.at("delong");
  const Json difference = test.at("auc_a").is_null()
                              ? Json()
                              : Json(test.at("auc_a").get<double>() - test.at("auc_b").get<double>());
  add("delong", {{"metric", test.at("metric")}, {"difference", difference}, {"p", test.at("p")}});
}

}  // namespace

std::string summary_csv(const Json& summary) {
  Sheet sheet;
  for (const auto& [name, arm] : summary.at("arms").items())
    add_arm(sheet, name, arm, summary.at("primary_metric"));
  for (const Json& comparison : summary.at("comparisons")) add_comparison(sheet, comparison);
  for (const char* kind : {"settings", "environment"}) {
    for (const auto& [key, values] : summary.at("differences").at(kind).items()) {
      for (const auto& [name, value] : values.items())
        sheet.add(kind, {{"arm", name}, {"note", key + " = " + toml_value(value)}});
    }
  }
  for (const auto& notes : {statistics_notes(summary), run_remarks(summary)}) {
    for (const std::string& note : notes) sheet.add("note", {{"note", note}});
  }
  return sheet.text();
}

}  // namespace cleanfold
