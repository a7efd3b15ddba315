#include <fmt/format.h>

#include "reports/differences.hpp"
#include "reports/escape.hpp"
#include "reports/html/sections.hpp"
#include "reports/methods/methods.hpp"
#include "settings/schema.hpp"

namespace cleanfold::html {
namespace {

ResultTable environment_table(const RunRecord& run) {
  ResultTable table{"The environment, and hashes (XXH3-128) of what was read.", {{"what", "value"}}};
  const Json environment = environment_of(run);
  for (const auto& [key, value] : environment.items())
    table.rows.push_back({key, value.is_string() ? value.get<std::string>() : toml_value(value)});
  for (const ArmRecord& arm : run.arms) {
    for (const auto& [key, hash] : arm.recipe.hashes) table.rows.push_back({arm.name + ": " + key, hash});
  }
  return table;
}

}  // namespace

std::string methods_section(const Subject& subject) {
  std::string inner;
  for (const std::string& text : methods_paragraphs(subject.run, subject.summary))
    inner += paragraph(text, "methods");
  inner += table(differences_table(subject.summary)) +
           folded("The environment", table(environment_table(subject.run)));
  const fs::path file = subject.run.folder / "experiment.toml";
  if (!fs::exists(file)) return inner;
  return inner +
         folded("Every setting",
                paragraph("To repeat the run, save this as a file and give it to cleanfold run.", "note") +
                    "<pre>" + html_text(read_file(file)) + "</pre>");
}

}  // namespace cleanfold::html
