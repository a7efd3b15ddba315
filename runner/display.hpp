#pragma once

#include <map>
#include <string>

#include "base/log.hpp"
#include "records/fold_files.hpp"

namespace cleanfold::runner {

/// A message from the orchestrator to the user.
struct Event {
  log::Level level = log::Level::info;
  std::string text;
  records::FoldKey started;  // unset if its arm is empty
  records::FoldKey ended;
  int waiting = -1;  // the number of unassigned folds; -1 if unknown
  CLEANFOLD_JSON_FIELDS(Event, level, text, started, ended, waiting)
};

/// Shows a run's progress on standard error: a live bar for each running fold on a terminal, and plain
/// lines anywhere else. It reads the folds' progress.json.
class Display {
 public:
  explicit Display(fs::path run);
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display() { erase(); }

  void show(const Event& event);
  /// Call it often; it decides when to draw.
  void refresh();

 private:
  void draw();
  void erase();

  fs::path run_;
  bool terminal_;
  std::map<records::FoldKey, double> running_;  // each fold's start time
  int waiting_ = 0;
  int lines_drawn_ = 0;
  double last_drawn_;
};

}  // namespace cleanfold::runner
