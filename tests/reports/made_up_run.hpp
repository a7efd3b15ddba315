#pragma once

#include "records/run_record.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {

struct RunShape {
  const Task* task = &default_task();
  int classes = 2;
  int samples = 30;
  int folds = 3;
  int epochs = 2;
};

/// A run directory with random results, as workers would leave it.
class MadeUpRun {
 public:
  /// With the arms "a" and "b", and no fold begun.
  explicit MadeUpRun(const RunShape& shape = {});

  Settings& settings(std::size_t arm) { return record.arms.at(arm).recipe.settings; }
  /// Ends every fold, with `more` in its result.json.
  void finish(const Json& more = Json::object());
  std::string report() const;

  Scratch scratch;
  RunRecord record;

 private:
  RunShape shape_;
};

}  // namespace cleanfold::test
