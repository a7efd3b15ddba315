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
// Not the run's folds: if those are the sites, none of them could learn a site's share.
constexpr int own_folds = 5;

// A yes or no about each sample's target.
struct Question {
  std::string text;
  std::vector<int> rows;   // whose attributes count
  std::vector<int> folds;  // for each of `rows`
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
  std::map<int, int> fold_of_unit;  // dealt in turn within each answer
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int row = rows[i];
    if (!tasks::is_known(samples, row, column)) continue;
    const auto belongs = [&](int member) { return tasks::belongs_to(samples, member, column); };
    const bool yes = samples.task->has_units ? samples.targets_of(row)[column] > median
                     : bags != nullptr && samples.task->has_several_labels
                         ? std::ranges::any_of(bags->members_of(row), belongs)
                         : belongs(row);
    question.rows.push_back(bags != nullptr ? bags->members_of(row).front() : row);
    std::set<int>& alike = units_of_answer.at(question.answers.labels.emplace_back(yes ? 1 : 0));
    question.folds.push_back(fold_of_unit.try_emplace(units[i], alike.size() % own_folds).first->second);
    alike.insert(units[i]);
  }
  const auto no = static_cast<double>(units_of_answer[0].size());
  const auto yes = static_cast<double>(units_of_answer[1].size());
  question.chance_error = std::sqrt((no + yes + 1) / (12 * no * yes));
  return question;
}

struct Tally {
  double yes = 0, all = 0;
};

// Each level's place among the samples, in the order of its share of positives outside one fold. Unlike the
// shares themselves, the places are equal in folds that agree on the order, so the folds can be pooled.
std::vector<double> places_of(const std::vector<Tally>& everywhere, const std::vector<Tally>& in_fold) {
  std::vector<Tally> outside;
  Tally overall;
  for (std::size_t level = 0; level < everywhere.size(); ++level) {
    outside.push_back(
        {everywhere[level].yes - in_fold[level].yes, everywhere[level].all - in_fold[level].all});
    overall = {overall.yes + outside.back().yes, overall.all + outside.back().all};
  }
  // Shrunk towards the overall share by two samples.
  const auto share = [&](std::size_t level) {
    return (outside[level].yes + 2 * overall.yes / overall.all) / (outside[level].all + 2);
  };
  std::vector<double> places(everywhere.size());
  for (std::size_t level = 0; level < places.size(); ++level) {
    for (std::size_t other = 0; other < places.size(); ++other)
      places[level] += everywhere[other].all * (share(other) < share(level)    ? 1
                                                : share(other) == share(level) ? 0.5
                                                                               : 0);
  }
  return places;
}

double held_out_auc(const Question& question, const tasks::Attribute& attribute) {
  std::vector<Tally> everywhere(attribute.levels.size());
  std::vector in_fold(own_folds, everywhere);
  for (std::size_t i = 0; i < question.rows.size(); ++i) {
    const int level = attribute.codes[question.rows[i]];
    for (Tally* tally : {&everywhere[level], &in_fold[question.folds[i]][level]})
      *tally = {tally->yes + question.answers.labels[i], tally->all + 1};
  }
  std::vector<std::vector<double>> places;
  for (const std::vector<Tally>& fold : in_fold) places.push_back(places_of(everywhere, fold));
  tasks::Outputs outputs{folds::first_rows(question.rows.size())};
  for (const int i : outputs.rows) {
    const double place = places[question.folds[i]][attribute.codes[question.rows[i]]];
    outputs.values.insert(outputs.values.end(), {-place, place});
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

std::vector<Shortcut> find_shortcuts(const tasks::Samples& samples,
                                     const std::vector<tasks::Attribute>& attributes,
                                     const Summary& summary) {
  if (attributes.empty()) return {};
  const folds::Bags bags(samples);
  const std::vector<int> all = folds::first_rows(samples.size());
  std::vector<Question> questions;
  for (int column = 0; column < std::ssize(samples.classes) && questions.size() < most_questions; ++column) {
    if (samples.positive >= 0 && column != samples.positive) continue;
    if (!summary.has_only_bags()) questions.push_back(ask(samples, all, column, nullptr));
    if (summary.counts_groups()) questions.push_back(ask(samples, bags.leaders_of(all), column, &bags));
  }
  const auto tests = static_cast<double>(questions.size() * attributes.size());
  const double least_z = quantile(complement(boost::math::normal(), 0.01 / 2 / tests));

  std::vector<Shortcut> shortcuts;
  for (const tasks::Attribute& attribute : attributes) {
    Shortcut best{attribute.name, attribute.is_of_files, "", 0};
    // Each pair of folds counts twice, as each ranks the other. With many levels that doubles the variance.
    const double widening = std::sqrt(2 - 2 / static_cast<double>(attribute.levels.size()));
    for (const Question& question : questions) {
      const double auc = held_out_auc(question, attribute);
      if (auc > best.auc && auc >= std::max(weakest_auc, 0.5 + least_z * widening * question.chance_error))
        std::tie(best.target, best.auc) = std::pair(question.text, auc);
    }
    if (best.auc > 0 && !restates_the_label(samples, attribute)) shortcuts.push_back(std::move(best));
  }
  std::ranges::stable_sort(shortcuts, std::greater(), &Shortcut::auc);
  return shortcuts;
}

}  // namespace cleanfold::reports
