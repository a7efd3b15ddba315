#include "reports/compared_arms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "folds/units.hpp"

namespace cleanfold::reports {
namespace {

using Mismatch = std::optional<std::string>;

// Compares `describe` of each sample in the two runs. `what` names the property in the message.
template <class Describe>
Mismatch compare_samples(const records::RunRecord& a, const records::RunRecord& b, std::string_view what,
                         Describe describe) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < a.samples.size(); ++row) {
    if (describe(a, row) != describe(b, row)) rows.push_back(row);
  }
  if (rows.empty()) return std::nullopt;
  return fmt::format("{} differs for {} of {}: \"{}\" has {} against {}", what, rows.size(),
                     count_of(a.samples.size(), "sample"), a.samples.ids[rows[0]], describe(a, rows[0]),
                     describe(b, rows[0]));
}

Mismatch compare_ids(const tasks::Samples& a, const tasks::Samples& b) {
  if (a.size() != b.size()) return fmt::format("they have {} and {} samples", a.size(), b.size());
  const auto [in_a, in_b] = std::ranges::mismatch(a.ids, b.ids);
  if (in_a == a.ids.end()) return std::nullopt;
  const bool reordered = std::set(a.ids.begin(), a.ids.end()) == std::set(b.ids.begin(), b.ids.end());
  return fmt::format(R"(their samples {}: row {} is "{}" against "{}")",
                     reordered ? "are in another order" : "differ", in_a - a.ids.begin(), *in_a, *in_b);
}

std::string label_of(const records::RunRecord& run, std::size_t row) {
  const tasks::Samples& samples = run.samples;
  if (!samples.labels.empty()) return '"' + samples.classes[samples.labels[row]] + '"';
  const std::size_t width = samples.targets.size() / samples.size();
  const double* first = samples.targets.data() + row * width;
  return fmt::format("{}", fmt::join(first, first + width, ", "));
}

Mismatch compare_labels(const records::RunRecord& a, const records::RunRecord& b) {
  const tasks::Samples& x = a.samples;
  const tasks::Samples& y = b.samples;
  if (x.task != y.task) return fmt::format("their tasks are {} and {}", x.task->name, y.task->name);
  if (x.classes != y.classes)
    return fmt::format("they predict ({}) and ({})", list_some(x.classes), list_some(y.classes));
  if (x.positive != y.positive) {
    return fmt::format(R"(their positive classes are "{}" and "{}")", x.classes[x.positive],
                       y.classes[y.positive]);
  }
  return compare_samples(a, b, "the label", label_of);
}

Mismatch compare_groups(const records::RunRecord& a, const records::RunRecord& b) {
  if (a.samples.group_rules != b.samples.group_rules)
    return "they differ in data.group_label or metrics.group_prediction";
  return compare_samples(a, b, "the group", [](const records::RunRecord& run, std::size_t row) {
    return run.samples.groups.empty() ? "none" : '"' + folds::group_name(run.samples, row) + '"';
  });
}

Mismatch compare_splits(const records::RunRecord& a, const records::RunRecord& b) {
  for (std::size_t repeat = 0; repeat < std::min(a.splits.size(), b.splits.size()); ++repeat) {
    if (a.splits[repeat] == b.splits[repeat]) continue;
    return compare_samples(a, b, repeat == 0 ? "the fold" : fmt::format("the fold in repeat {}", repeat),
                           [&](const records::RunRecord& run, std::size_t row) {
                             return fmt::format("fold {}", run.splits[repeat][row]);
                           });
  }
  return std::nullopt;
}

void check_pair(const records::RunRecord& a, const records::RunRecord& b, Problems& problems) {
  const auto refuse = [&](const Mismatch& difference, std::string_view remedy) {
    if (!difference) return false;
    problems.error(fmt::format("{} and {} cannot be paired: {}. {}", display_path(a.folder),
                               display_path(b.folder), *difference, remedy));
    return true;
  };
  constexpr std::string_view same_data = "Run both on the same [data], or compare each by itself";
  if (refuse(compare_ids(a.samples, b.samples), same_data)) return;
  refuse(compare_labels(a, b), same_data);
  refuse(compare_groups(a, b), same_data);
  refuse(compare_splits(a, b), a.samples.first_copy == b.samples.first_copy
                                   ? "Run both with the same seed and [folds], or compare each by itself"
                                   : "They kept different copies of an image together; make them arms of one "
                                     "run, or compare each by itself");
}

}  // namespace

std::vector<ComparedArm> compared_arms_of(const records::RunRecord& run) {
  std::vector<ComparedArm> compared_arms;
  for (const records::ArmRecord& arm : run.arms)
    compared_arms.push_back({arm.name, arm.name, &run, arm.name == run.shared().metrics.reference});
  return compared_arms;
}

std::vector<ComparedArm> compared_arms_of(const std::vector<records::RunRecord>& runs) {
  if (runs.size() == 1) return compared_arms_of(runs.front());
  // Compare with the run that has the most repeats: runs that agree with it also agree with each other.
  const records::RunRecord& longest =
      *std::ranges::max_element(runs, {}, [](const records::RunRecord& r) { return r.splits.size(); });
  Problems problems;
  std::set<fs::path> folders;
  std::set<fs::path> names;
  for (const records::RunRecord& run : runs) {
    if (!folders.insert(run.folder).second)
      problems.error(fmt::format("{} is given twice; give each run once", display_path(run.folder)));
    names.insert(run.folder.filename());
    if (&run != &longest) check_pair(longest, run, problems);
  }
  problems.throw_if_errors();

  std::vector<ComparedArm> compared_arms;
  for (const records::RunRecord& run : runs) {
    const std::string name =
        names.size() == runs.size() ? run.folder.filename().string() : display_path(run.folder);
    for (const ComparedArm& own : compared_arms_of(run))
      compared_arms.push_back({name + '/' + own.arm, own.arm, &run, own.is_reference && &run == runs.data()});
  }
  return compared_arms;
}

void set_reference(std::vector<ComparedArm>& compared_arms, const std::string& name) {
  std::vector<std::string> names;
  for (ComparedArm& compared : compared_arms) {
    compared.is_reference = compared.name == name;
    names.push_back(compared.name);
  }
  if (std::ranges::count(names, name) > 0) return;
  throw InputError(fmt::format("--reference {}: no such arm{}; give one of {}", name,
                               did_you_mean(name, names), list_some(names)));
}

}  // namespace cleanfold::reports
