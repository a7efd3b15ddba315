#include "runner/ranks/orchestrator.hpp"

#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "records/final_model.hpp"
#include "records/lease.hpp"
#include "reports/table.hpp"
#include "runner/exit_status.hpp"

namespace cleanfold::runner {
namespace {

// Inserts each fold's unfinished trials right before the fold.
std::vector<records::FoldKey> with_trials(const records::RunRecord& run,
                                          const std::vector<records::FoldKey>& folds) {
  std::vector<records::FoldKey> tasks;
  for (const records::FoldKey& key : folds) {
    for (const records::FoldKey& trial : run.trials_of(key)) {
      if (!records::is_settled(run.files_of(trial))) tasks.push_back(trial);
    }
    tasks.push_back(key);
  }
  return tasks;
}

// Final models train on more samples than folds do. With several slots they go first, so that all slots end
// together.
std::vector<records::FoldKey> longest_first(std::vector<records::FoldKey> folds, int slots) {
  if (slots > 1) std::ranges::stable_partition(folds, &records::FoldKey::is_final);
  return folds;
}

void add_dependencies(Scheduler& scheduler, const records::RunRecord& run,
                      const std::vector<records::FoldKey>& tasks) {
  for (int task = 0; task < std::ssize(tasks); ++task) {
    for (int trial = task - 1; !tasks[task].is_trial() && trial >= 0 && tasks[trial].is_trial(); --trial)
      scheduler.wait_for(task, trial);
    std::vector<int> awaited;
    for (const records::FoldKey& fold : records::awaited_folds(run, tasks[task])) {
      if (const auto found = std::ranges::find(tasks, fold); found != tasks.end())
        awaited.push_back(static_cast<int>(found - tasks.begin()));
    }
    scheduler.defer(task, awaited);
  }
}

// A candidate of [tune] may shorten a fold too.
bool may_stop_early(const records::Recipe& recipe) {
  return recipe.settings.train.patience || std::ranges::any_of(recipe.tune, [](const Json& candidate) {
           return candidate.contains("train.patience") || candidate.contains("train.epochs") ||
                  candidate.contains("train.steps");
         });
}

// Folds have the same `sort` if they are of one arm. Trials must also have the same candidate. A final
// model is a sort of its own.
std::vector<Mover::Task> mover_tasks(const records::RunRecord& run,
                                     const std::vector<records::FoldKey>& keys) {
  std::map<std::tuple<std::string, int, bool, bool>, int> sorts;
  std::vector<Mover::Task> tasks;
  for (const records::FoldKey& key : keys) {
    const auto sort = sorts.try_emplace({key.arm, key.trial, run.amendments.contains(key), key.is_final()},
                                        std::ssize(sorts));
    const records::FoldFiles files = run.files_of(key);
    tasks.push_back({sort.first->second,
                     exists_now(files.checkpoints) ? records::read_progress(files).step : 0,
                     !key.is_final() && may_stop_early(run.recipe_of(key))});
  }
  return tasks;
}

// Two process groups are of one kind if their members' device kinds match, in order.
void set_kinds(Scheduler& scheduler, const std::vector<std::string>& kind_of_rank) {
  const std::ptrdiff_t size = std::ssize(kind_of_rank) / scheduler.slots();
  std::map<std::vector<std::string>, int> kinds;
  for (int slot = 0; slot < scheduler.slots(); ++slot) {
    const auto leader = kind_of_rank.begin() + slot * size;
    scheduler.set_kind(slot, kinds.try_emplace({leader, leader + size}, std::ssize(kinds)).first->second);
  }
}

}  // namespace

Orchestrator::Orchestrator(World& world, WorkOrder order, EventSink tell)
    : world_(world),
      order_(std::move(order)),
      tell_(std::move(tell)),
      run_(records::RunRecord::read(order_.run)),
      tasks_(
          with_trials(run_, longest_first(order_.folds, world.size() / run_.shared().run.devices_per_fold))),
      devices_per_fold_(run_.shared().run.devices_per_fold),
      scheduler_(static_cast<int>(tasks_.size()), world.size() / devices_per_fold_,
                 run_.shared().run.retries),
      last_heard_(world.size()) {
  add_dependencies(scheduler_, run_, tasks_);
  const settings::Settings::Run& settings = run_.shared().run;
  set_kinds(scheduler_, order_.kind_of_rank);
  if (settings.move_folds && scheduler_.slots() > 1 && std::ssize(tasks_) > scheduler_.slots())
    mover_.emplace(scheduler_, mover_tasks(run_, tasks_));
  for (int rank = 0; rank < world.size(); ++rank) {
    const records::RankConfig config{order_.run,
                                     order_.gpu_of_rank.at(rank),
                                     devices_per_fold_,
                                     devices_per_fold_ > 1 && settings.device == "cpu",
                                     settings.lease_seconds,
                                     settings.stall_seconds,
                                     mover_.has_value()};
    world.send(rank, config);
  }
}

void Orchestrator::say(log::Level level, std::string text, records::FoldKey ended) const {
  tell_({level, std::move(text), {}, std::move(ended), scheduler_.waiting()});
}

void Orchestrator::handle(int from, const records::Message& news) {
  last_heard_[from] = now_;
  if (std::holds_alternative<records::message::Signalled>(news)) stop("asked to stop");
  const int slot = from / devices_per_fold_;
  const std::optional<int> task = scheduler_.task_on(slot);
  if (!task || lost_slots_.contains(slot)) return;
  const records::FoldKey& key = tasks_[*task];
  records::dispatch(
      news,
      [&](const records::message::Warning& warning) {
        say(log::Level::warning, key.name() + ": " + warning.text);
      },
      [&](const records::Pace& pace) {
        if (mover_) mover_->progressed(slot, pace, now_);
      },
      [&](const records::message::Ended& end) { ended(slot, end.report); },
      [&](const records::message::Started& start) {
        tell_({.text = fmt::format("{}: started on rank {} ({})", key.name(), from, start.attempt.host),
               .started = key,
               .waiting = scheduler_.waiting()});
      });
}

void Orchestrator::ended(int slot, const records::AttemptReport& report) {
  const records::FoldKey& key = tasks_[*scheduler_.task_on(slot)];
  const records::Outcome outcome = report.outcome;
  if (mover_) mover_->ended(slot, outcome, now_);
  const auto consequences = scheduler_.finish(slot, outcome, now_);
  const std::string& message = report.message;
  const auto tell = [&](log::Level level, const std::string& text) {
    say(level, key.name() + ": " + text, key);
  };

  if (outcome == records::Outcome::done && report.result) {
    const records::FoldResult& result = *report.result;
    if (!result.is_done()) return tell(log::Level::info, "its candidate is out: " + message);
    tell(log::Level::info, fmt::format("done in {}, {}", format_seconds(result.seconds),
                                       reports::describe_result(
                                           result, key.is_trial() ? run_.recipe_of(key).settings.train.monitor
                                                                  : run_.shared().metrics.primary)));
  } else if (outcome == records::Outcome::held) {
    say(log::Level::info,
        announced_as_held_.insert(key).second
            ? fmt::format("{}: held by {}; waiting for it", key.name(), message)
            : "",
        key);
  } else if (outcome == records::Outcome::failed) {
    tell(log::Level::error, message);
  } else if (outcome != records::Outcome::crashed) {
    tell(log::Level::info, message);
  } else if (consequences.gave_up) {
    const std::string last = fmt::format("{}, and run.retries = {} is used up; see {}", message,
                                         run_.shared().run.retries, display_path(run_.files_of(key).log));
    tell(log::Level::error, last);
    give_up(key, last);
  } else {
    tell(log::Level::warning, message + "; it will resume from its last checkpoint");
  }
  if (consequences.retired) {
    say(log::Level::warning,
        fmt::format("rank {} is retired, as every fold crashed on it; the others carry on",
                    slot * devices_per_fold_));
  }
}

void Orchestrator::give_up(const records::FoldKey& key, const std::string& message) const {
  const records::FoldFiles files = run_.files_of(key);
  try {
    const auto lease = records::Lease::try_acquire(files.lease, run_.shared().run.lease_seconds);
    if (!lease || records::is_settled(files)) return;
    records::FoldResult result;
    result.fail(records::Failure::crash, message);
    result.set_attempts(key, records::read_attempts(files));
    lease->publish(files.result, json_document(result));
  } catch (const std::exception& error) {
    say(log::Level::error, error.what());
  }
}

void Orchestrator::tick(double now) {
  now_ = now;
  if (unix_seconds() >= order_.stop_at) stop("the time limit is near");
  if (unix_seconds() >= order_.abandon_at) {
    order_.abandon_at = NAN;
    tell_leaders(records::message::Abandon());
  }
  check_for_silence();
  order_pauses();  // before assign(), because this also sorts the queue
  for (const auto& [slot, task] : scheduler_.assign(now)) {
    const records::FoldKey& key = tasks_[task];
    world_.send(slot * devices_per_fold_, records::message::Assign{key});
    if (mover_) mover_->assigned(slot, now);
  }
  order_pauses();
}

void Orchestrator::order_pauses() {
  if (!mover_) return;
  for (const auto& [slot, step] : mover_->plan(now_))
    world_.send(slot * devices_per_fold_, records::message::Pause{step});
}

// MPI cannot go on without a rank, so the job ends and the next one finishes the run.
void Orchestrator::check_for_silence() {
  const double limit = run_.shared().run.lease_seconds;
  for (int rank = 1; rank < world_.size(); ++rank) {
    const int slot = rank / devices_per_fold_;
    if (now_ - last_heard_[rank] <= limit || !lost_slots_.insert(slot).second) continue;
    world_.mark_broken();
    stop(fmt::format("rank {} has been silent for {} (run.lease_seconds)", rank, format_seconds(limit)));
    if (const auto task = scheduler_.task_on(slot)) {
      if (mover_) mover_->ended(slot, records::Outcome::stopped, now_);
      scheduler_.finish(slot, records::Outcome::stopped, now_);
      say(log::Level::warning,
          tasks_[*task].name() + ": lost with its rank; it will resume from its last checkpoint",
          tasks_[*task]);
    }
  }
}

void Orchestrator::stop(const std::string& reason) {
  if (scheduler_.stopping()) return;
  scheduler_.stop();
  say(log::Level::info, reason + ": the running folds write their checkpoints");
  tell_leaders(records::message::Stop());
}

void Orchestrator::tell_leaders(const records::Message& order) {
  for (int rank = 0; rank < world_.size(); rank += devices_per_fold_) world_.send(rank, order);
}

bool Orchestrator::over() const {
  return scheduler_.over();
}

int Orchestrator::exit_status() const {
  return scheduler_.unfinished() > 0 ? exit_stopped : scheduler_.failed() > 0 ? exit_failed : exit_done;
}

}  // namespace cleanfold::runner
