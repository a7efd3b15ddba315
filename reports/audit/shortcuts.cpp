#include "reports/audit/shortcuts.hpp"

#include <boost/math/distributions/normal.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "folds/bags.hpp"
#include "folds/units.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::reports {
namespace {

constexpr double weakest_auc = 0.65;
constexpr std::size_t most_questions = 50;

// A yes or no about each sample's target.
struct Question {
  std::string text;
  std::vector<int> rows;   // whose attributes count
  tasks::Samples answers;  // for each of `rows`
  double chance_error;     // of its AUC, if nothing predicts the answer
};

Question ask(const tasks::Samples& samples, const std::vector<int>& rows, int column,
             const folds::Bags* bags) {
  Question question{.text = fmt::format(R"("{}")", samples.classes[column]),
                    .answers = {.classes = {"no", "yes"}, .positive = 1}};
  double median = NAN;
  if (std::vector<double> known =
          samples.task->has_units ? samples.known_targets(rows, column) : std::vector<double>();
      !known.empty()) {
    std::ranges::sort(known);
    median = known[(known.size() - 1) / 2];
    question.text = fmt::format("whether {} is above its median", samples.classes[column]);
  }
  const std::vector<int> units = folds::units_of(samples, rows);
  std::array<std::set<int>, 2> units_of_answer;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int row = rows[i];
    if (!tasks::is_known(samples, row, column)) continue;
    const bool yes = samples.task->has_units ? samples.targets_of(row)[column] > median
                                             : tasks::belongs_to(samples, row, column);
    question.rows.push_back(bags != nullptr ? bags->members_of(row).front() : row);
    units_of_answer.at(question.answers.labels.emplace_back(yes ? 1 : 0)).insert(units[i]);
  }
  const auto no = static_cast<double>(units_of_answer[0].size());
  const auto yes = static_cast<double>(units_of_answer[1].size());
  question.chance_error = std::sqrt((no + yes + 1) / (12 * no * yes));
  return question;
}

double held_out_auc(const Question& question, const tasks::Attribute& attribute, const folds::Split& split) {
  struct Tally {
    double yes = 0, all = 0;
  };
  // Level -1 stands for all levels, and fold -1 for all folds.
  std::map<std::pair<int, int>, Tally> tallies;
  for (std::size_t i = 0; i < question.rows.size(); ++i) {
    for (const int level : {-1, attribute.codes[question.rows[i]]}) {
      for (const int fold : {-1, split[question.rows[i]]}) {
        tallies[{level, fold}].yes += question.answers.labels[i];
        ++tallies[{level, fold}].all;
      }
    }
  }
  const auto without_fold = [&](int level, int fold) {
    return Tally{tallies[{level, -1}].yes - tallies[{level, fold}].yes,
                 tallies[{level, -1}].all - tallies[{level, fold}].all};
  };
  tasks::Outputs outputs{folds::first_rows(question.rows.size())};
  for (const int row : question.rows) {
    const Tally overall = without_fold(-1, split[row]);
    const Tally own = without_fold(attribute.codes[row], split[row]);
    // Less the overall share, so that folds rank alike; and shrunk towards it by two samples.
    const double excess = (own.yes - own.all * overall.yes / overall.all) / (own.all + 2);
    outputs.values.insert(outputs.values.end(), {-excess, excess});
  }
  return tasks::unweighted_metric(question.answers, outputs, "auc", "").value.value_or(NAN);
}

// As "AP Supine" restates "AP".
bool restates_the_label(const tasks::Samples& samples, const tasks::Attribute& attribute) {
  if (samples.labels.empty() || attribute.is_of_files) return false;
  return std::ranges::all_of(folds::first_rows(samples.size()), [&](int row) {
    const std::string& label = samples.classes[samples.labels[row]];
    return std::ranges::count_if(label, is_letter) > 1 &&
           (' ' + lower(attribute.levels[attribute.codes[row]]) + ' ').find(' ' + lower(label) + ' ') !=
               std::string::npos;
  });
}

}  // namespace

std::vector<Shortcut> find_shortcuts(const records::RunRecord& run,
                                     const std::vector<tasks::Attribute>& attributes, bool has_bags) {
  const tasks::Samples& samples = run.samples;
  if (attributes.empty()) return {};
  const folds::Bags bags(samples);
  const std::vector<int> all = folds::first_rows(samples.size());
  std::vector<Question> questions;
  for (int column = 0; column < std::ssize(samples.classes) && questions.size() < most_questions; ++column) {
    if (samples.positive < 0 || column == samples.positive)
      questions.push_back(
          ask(samples, has_bags ? bags.leaders_of(all) : all, column, has_bags ? &bags : nullptr));
  }
  const auto tests = static_cast<double>(questions.size() * attributes.size());
  const double least_z = quantile(complement(boost::math::normal(), 0.01 / tests));

  std::vector<Shortcut> shortcuts;
  for (const tasks::Attribute& attribute : attributes) {
    Shortcut best{attribute.name, attribute.is_of_files, "", 0};
    for (const Question& question : questions) {
      const double auc = held_out_auc(question, attribute, run.splits.front());
      if (auc > best.auc && auc >= std::max(weakest_auc, 0.5 + least_z * question.chance_error))
        std::tie(best.target, best.auc) = std::pair(question.text, auc);
    }
    if (best.auc > 0 && !restates_the_label(samples, attribute)) shortcuts.push_back(std::move(best));
  }
  std::ranges::stable_sort(shortcuts, std::greater(), &Shortcut::auc);
  return shortcuts;
}

}  // namespace cleanfold::reports
