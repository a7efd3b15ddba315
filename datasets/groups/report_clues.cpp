#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "datasets/groups/clues.hpp"
#include "datasets/layouts/group_pattern.hpp"
#include "datasets/tables/spelling.hpp"
#include "settings/schema.hpp"

namespace cleanfold::datasets {
namespace {

// How many subjects the splitter could divide. Its units are the groups, or else the sets of copies.
struct SubjectLeakage {
  std::vector<std::string> examples;  // one for each divided subject
  std::size_t repeats = 0;            // samples that are not their subject's first
  std::size_t apart = 0;              // repeats in another unit than their subject's first sample
};

SubjectLeakage division_of(const SubjectClue& clue, const tasks::Samples& samples) {
  const auto together = [&](std::size_t a, std::size_t b) {
    if (!samples.first_of_group.empty()) return samples.first_of_group[a] == samples.first_of_group[b];
    if (!samples.groups.empty()) return samples.groups[a] == samples.groups[b];
    return clue.certainty == Certainty::unless_copies && !samples.first_copy.empty() &&
           samples.first_copy[a] == samples.first_copy[b];
  };
  SubjectLeakage division;
  std::unordered_map<std::string_view, std::size_t> first_row;
  std::set<std::string_view> divided;
  for (std::size_t row = 0; row < clue.subjects.size(); ++row) {
    const std::string& subject = clue.subjects[row];
    const std::size_t first = first_row.emplace(subject, row).first->second;
    if (subject.empty() || first == row) continue;
    ++division.repeats;
    if (together(first, row)) continue;
    ++division.apart;
    if (!divided.insert(subject).second) continue;
    division.examples.push_back(fmt::format("{} (in {} and {})", in_quotes(subject),
                                            in_quotes(samples.ids[first]), in_quotes(samples.ids[row])));
  }
  return division;
}

// The TOML lines to add under [data].
std::vector<std::string> lines_for(const SubjectClue& clue) {
  std::vector<std::string> lines;
  if (!clue.id.empty()) lines.push_back("id = " + settings::toml_value(clue.id));
  if (!clue.group.empty()) lines.push_back("group = " + settings::toml_value(clue.group));
  if (!clue.group_pattern.empty()) lines.push_back("group_pattern = " + quote_pattern(clue.group_pattern));
  return lines;
}

std::string remedy_for(const SubjectClue& clue) {
  const std::vector<std::string> lines = lines_for(clue);
  return lines.empty() ? "data.group to a CSV file's column of patients"
                       : fmt::format("data.{}", fmt::join(lines, " and data."));
}

}  // namespace

void report_subject_clues(const Dataset& data, const tasks::Samples& samples,
                          const settings::Settings& settings, bool keeps_its_splits, Problems& problems) {
  constexpr std::string_view danger = "a patient on both sides of a split inflates the score";
  const std::set<std::string_view> groups(samples.groups.begin(), samples.groups.end());
  for (const SubjectClue& clue : find_subject_clues(data, settings)) {
    const SubjectLeakage division = division_of(clue, samples);
    if (division.apart == 0) continue;
    const std::string finding = fmt::format("{}: {}: {}", display_path(settings.data.path), clue.finding,
                                            list_some(division.examples, 2));
    if (!groups.empty()) {
      // With groups set, warn only about a `person` clue, or if each group has just one sample.
      if (clue.certainty != Certainty::person && groups.size() < samples.size()) continue;
      problems.warn(fmt::format("{}. The groups do not keep them together, and {}. Set {} instead", finding,
                                danger, remedy_for(clue)));
      return;
    }
    const std::string advice = fmt::format(
        "data.group is not set, and {}. Set {}, or data.group = false if the samples are independent", danger,
        remedy_for(clue));
    const bool nearly_all_copies = 10 * division.apart <= division.repeats;
    if (clue.certainty == Certainty::possible || nearly_all_copies) {
      problems.warn(fmt::format("{}. {}", finding, advice));
      continue;
    }
    if (keeps_its_splits) {
      problems.warn(
          fmt::format("{}. This run was begun without groups and keeps its splits, but {}. Set {} "
                      "and start a new run with --out",
                      finding, danger, remedy_for(clue)));
    } else if (const std::vector<std::string> lines = lines_for(clue); lines.empty()) {
      problems.error(fmt::format("{}. {}", finding, advice));
    } else {
      const std::size_t blanks = clue.group.empty() ? 0 : std::ranges::count(clue.subjects, "");
      const std::string first =
          blanks == 0 ? ""
                      : fmt::format(". First fill its {} with a patient, or each with a value of its own",
                                    count_of(blanks, "empty cell"));
      problems.error(fmt::format("{}. {}{}. To add under [data]: {}", finding, advice, first,
                                 fmt::join(lines, " and ")));
    }
    return;
  }
}

}  // namespace cleanfold::datasets
