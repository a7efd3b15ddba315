#pragma once

#include <functional>
#include <string>
#include <vector>

#include "records/run_record.hpp"

namespace cleanfold::reports {

/// The settings of one of a recipe's candidates.
struct Candidate : settings::Settings {
  const records::Recipe& recipe;
};

/// Describes one aspect of an arm's training, as a sentence without its capital and full stop. Returns an
/// empty string if the settings do not use that aspect.
using Clause = std::function<std::string(const Candidate&)>;

/// In the order of a methods paragraph, from reading the samples to choosing the epoch.
const std::vector<Clause>& recipe_clauses();

/// "AUC" for auc, "Dice over groups" for group_dice.
std::string metric_in_words(const std::string& metric);

/// "a", "a and b", "a, b and c".
std::string in_words(const std::vector<std::string>& items, const std::string& conjunction = "and");

}  // namespace cleanfold::reports
