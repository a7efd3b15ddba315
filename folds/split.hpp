#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "base/random.hpp"
#include "settings/settings.hpp"
#include "tasks/samples.hpp"

namespace cleanfold {

/// For each sample, the fold that holds it out. Folds are numbered from 0 and none is empty.
using Split = std::vector<int>;

int fold_count(const Split& split);

/// One split for each repeat, as [folds] asks. `supplied` holds the cells of folds.column. No group is in
/// two folds, and drawn folds divide none of the units_of() the samples. A repeat's split depends on the
/// labels, groups, copies, seed and repeat alone, on every platform.
/// What makes splitting impossible goes to `problems`, and the result is then empty.
std::vector<Split> make_splits(const Samples& samples, const std::vector<std::string>& supplied,
                               const Settings& settings, Problems& problems);

/// The rows of one fold, each list ascending.
struct FoldRows {
  std::vector<int> train;
  std::vector<int> validation;  // empty unless Settings::validates()
  std::vector<int> held_out;
};

/// The rows of fold `seeds.fold`. The training part is cut to folds.train_fraction, and the validation part
/// is drawn from what is left, both whole units at a time and stratified like the folds. Throws InputError
/// if it cannot be.
FoldRows rows_of_fold(const Samples& samples, const Split& split, const Settings& settings,
                      const Seeds& seeds);

}  // namespace cleanfold
