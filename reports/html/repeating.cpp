#include <fmt/format.h>

#include "reports/differences.hpp"
#include "reports/escape.hpp"
#include "reports/html/sections.hpp"
#include "reports/methods/methods.hpp"
#include "settings/schema.hpp"

namespace cleanfold::reports::html {
namespace {

ResultTable environment_table(const records::RunRecord& run) {
  ResultTable table{"The environment, and hashes (XXH3-128) of what was read.", {{"what", "value"}}};
  const Json environment = environment_of(run);
  for (const auto& [key, value] : environment.items())
    table.rows.push_back({key, value.is_string() ? value.get<std::string>() : settings::toml_value(value)});
  for (const records::ArmRecord& arm : run.arms) {
    for (const auto& [key, hash] : arm.recipe.hashes) table.rows.push_back({arm.name + ": " + key, hash});
  }
  return table;
}

}  // namespace

std::string methods_section(const ReportContext& context) {
  std::string inner;
  for (const std::string& text : methods_paragraphs(context.run, context.summary))
    inner += paragraph(text, "methods");
  inner += table(differences_table(context.summary)) +
           folded("The environment", table(environment_table(context.run)));
  const fs::path file = context.run.folder / "experiment.toml";
  if (!fs::exists(file)) return inner;
  return inner +
         folded("Every setting",
                paragraph("To repeat the run, save this as a file and give it to cleanfold run.", "note") +
                    "<pre>" + html_text(read_file(file)) + "</pre>");
}

}  // namespace cleanfold::reports::html
