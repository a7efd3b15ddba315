#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "base/random.hpp"
#include "settings/settings.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::folds {

/// For each sample, the fold that holds it out. Folds are numbered from 0 and none is empty.
using Split = std::vector<int>;

int fold_count(const Split& split);

/// One split for each repeat, as [folds] asks. `supplied` holds the cells of folds.column.
/// - No group is in two folds, and randomly drawn folds divide no unit (see units_of()).
/// - A split depends only on the labels, groups, copies, seed and repeat, on every platform.
/// - If splitting is impossible, the reasons go to `problems` and the result is empty.
std::vector<Split> make_splits(const tasks::Samples& samples, const std::vector<std::string>& supplied,
                               const settings::Settings& settings, Problems& problems);

/// The rows of one fold, each list ascending.
struct FoldRows {
  std::vector<int> train;
  std::vector<int> validation;  // empty unless Settings::has_validation_split()
  std::vector<int> held_out;
};

/// With data.bags, only the leaders of the bags, which are what is trained and scored; else all of `rows`.
FoldRows scored_rows(const tasks::Samples& samples, const settings::Settings& settings, FoldRows rows);

/// The rows of fold `seeds.fold`. The training part is first reduced to folds.train_fraction, and the
/// validation part is then drawn from it. Both steps take whole units and are stratified like the folds.
/// Throws InputError if that is impossible.
FoldRows rows_of_fold(const tasks::Samples& samples, const Split& split, const settings::Settings& settings,
                      const Seeds& seeds);

}  // namespace cleanfold::folds
