#include "runner/ranks/mover.hpp"

#include <cmath>

#include "base/random.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;

struct Fold {
  int sort = 0;
  double seconds = 100;  // of training, if it does not stop early
  double share = 1;      // of its steps, after which it does
  std::vector<int> waits_for;
};

struct Cluster {
  std::vector<Fold> folds;
  std::vector<int> kinds;  // of each slot; a slot of kind k takes k + 1 times as long
  double start = 1;
  double save = 0.3;
  double finish = 0.5;
  double noise = 0;    // by how much a worker's pace may differ
  double crashes = 0;  // the chance that a worker does
  double tick = 0.1;   // also the time that an order takes to arrive
};

struct Moves {
  double end = 0;
  int moves = 0;
  int failed = 0;
};

// Workers that report and pause as real ones do, on a clock that goes in ticks.
class Simulation {
 public:
  Simulation(const Cluster& cluster, bool moving, std::uint64_t seed)
      : cluster_(cluster),
        moving_(moving),
        seed_(seed),
        scheduler_(static_cast<int>(cluster.folds.size()), static_cast<int>(cluster.kinds.size()), 2),
        mover_(scheduler_, tasks_of(cluster)),
        workers_(cluster.kinds.size()),
        checkpoints_(cluster.folds.size()) {
    for (int slot = 0; slot < scheduler_.slots(); ++slot) scheduler_.set_kind(slot, cluster.kinds[slot]);
    for (int task = 0; task < std::ssize(cluster.folds); ++task) {
      for (const int other : cluster.folds[task].waits_for) scheduler_.wait_for(task, other);
    }
  }

  Moves run() {
    for (; !scheduler_.over(); history_.end += cluster_.tick) {
      if (history_.end > 1e5 * cluster_.tick) throw std::runtime_error("the run does not end");
      for (int slot = 0; slot < scheduler_.slots(); ++slot) {
        if (scheduler_.task_on(slot)) advance(slot);
      }
      order_pauses();
      for (const auto& [slot, task] : scheduler_.assign(history_.end)) begin(slot, task);
      order_pauses();
    }
    history_.failed = scheduler_.failed();
    return history_;
  }

 private:
  static constexpr std::int64_t steps = 2000;

  struct Worker {
    Pace pace;
    double clock = 0;  // when its next step or its ending is over
    double seconds_per_step = 0;
    double next_report = 0;
    std::int64_t pause_at = Mover::never;
    std::int64_t crash_at = Mover::never;
    bool warm = false;
    std::optional<Outcome> ending;
  };
  struct Checkpoint {
    std::int64_t step = 0;
    std::optional<int> paused_on;
    int workers = 0;
  };

  static std::vector<Mover::Task> tasks_of(const Cluster& cluster) {
    std::vector<Mover::Task> tasks;
    for (const Fold& fold : cluster.folds) tasks.push_back({fold.sort, 0, fold.share < 1});
    return tasks;
  }

  void begin(int slot, int task) {
    Checkpoint& checkpoint = checkpoints_[task];
    const std::optional<int> from = std::exchange(checkpoint.paused_on, std::nullopt);
    if (from && !scheduler_.retired(*from)) {
      EXPECT_EQ(cluster_.kinds[*from], cluster_.kinds[slot]);
    }
    Random random(Seeds{static_cast<std::int64_t>(seed_), task, checkpoint.workers++}.of("worker"));
    const double slowness = (cluster_.kinds[slot] + 1) * (1 + cluster_.noise * (2 * random.uniform() - 1));
    workers_[slot] = {
        .pace = {.step = checkpoint.step, .steps = steps, .state_bytes = std::llround(cluster_.save * 100e6)},
        .clock = history_.end + cluster_.start + (checkpoint.step > 0 ? cluster_.save : 0),
        .seconds_per_step = cluster_.folds[task].seconds / steps * slowness};
    if (random.uniform() < cluster_.crashes)
      workers_[slot].crash_at = static_cast<std::int64_t>(random.below(steps));
    mover_.assigned(slot, history_.end);
  }

  void advance(int slot) {
    Worker& worker = workers_[slot];
    Pace& pace = worker.pace;
    const int task = *scheduler_.task_on(slot);
    while (!worker.ending && worker.clock <= history_.end) {
      ++pace.step;
      if (std::exchange(worker.warm, true)) {
        pace.seconds += worker.seconds_per_step;
        ++pace.steps_timed;
      }
      pace.scoring = static_cast<double>(pace.step) >= cluster_.folds[task].share * steps;
      if (pace.step >= worker.pause_at) worker.ending = Outcome::moved;
      if (pace.step >= worker.crash_at) worker.ending = Outcome::crashed;
      if (pace.scoring) worker.ending = Outcome::done;
      worker.clock += pace.scoring    ? cluster_.finish
                      : worker.ending ? cluster_.save
                                      : worker.seconds_per_step;
      if (!worker.ending && pace.seconds < worker.next_report) continue;
      worker.next_report = pace.seconds + pace.seconds_to_next_report();
      mover_.progressed(slot, pace, history_.end);
    }
    if (!worker.ending || worker.clock > history_.end) return;
    if (worker.ending == Outcome::moved) {
      checkpoints_[task].step = pace.step;
      checkpoints_[task].paused_on = slot;
      ++history_.moves;
    }
    mover_.ended(slot, *worker.ending, history_.end);
    scheduler_.finish(slot, *worker.ending, history_.end);
  }

  void order_pauses() {
    if (!moving_) return;
    for (const auto& [slot, step] : mover_.plan(history_.end)) workers_[slot].pause_at = step;
  }

  const Cluster& cluster_;
  bool moving_;
  std::uint64_t seed_;
  Scheduler scheduler_;
  Mover mover_;
  std::vector<Worker> workers_;
  std::vector<Checkpoint> checkpoints_;
  Moves history_;
};

Moves simulate_moving(const Cluster& cluster, bool moving = true, std::uint64_t seed = 0) {
  return Simulation(cluster, moving, seed).run();
}

Cluster alike(int folds, int slots) {
  return {std::vector<Fold>(folds), std::vector<int>(slots)};
}

constexpr double fold_time = 101.5;

TEST(WrapAround, WithoutCostsEverySlotEndsAtTheMean) {
  for (int slots = 2; slots <= 8; ++slots) {
    for (int waiting = 1; waiting < slots; ++waiting) {
      const wrap_around::Work work{.train = 1};
      const auto plan =
          wrap_around::plan({{std::vector(slots, work), std::vector(waiting, work)}}, slots - 1)[0];
      EXPECT_NEAR(plan.end, 1 + static_cast<double>(waiting) / slots, 0.02) << waiting << " for " << slots;
      EXPECT_LT(plan.moves, slots);
    }
  }
}

TEST(Mover, FiveFoldsOnFourWorkersTakeLittleMoreThanFiveQuarters) {
  Cluster cluster = alike(5, 4);
  cluster.noise = 0.05;
  EXPECT_GT(simulate_moving(cluster, false).end / fold_time, 1.9);
  double worst = 0;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const Moves history = simulate_moving(cluster, true, seed);
    worst = std::max(worst, history.end / fold_time);
    EXPECT_LE(history.moves, 3) << seed;
  }
  RecordProperty("worst", std::to_string(worst));
  EXPECT_LE(worst, 1.35);
}

TEST(Mover, ThreeFoldsOnTwoWorkersTakeOneAndAHalfWithOneMove) {
  const Moves history = simulate_moving(alike(3, 2));
  RecordProperty("rounds", std::to_string(history.end / fold_time));
  EXPECT_NEAR(history.end / fold_time, 1.5, 0.03);
  EXPECT_EQ(history.moves, 1);
}

TEST(Mover, OnlyTheLastRoundMovesEvenIfFoldsAreShort) {
  const Cluster cluster{std::vector<Fold>(5, {.seconds = 0.2}), {0, 0}, 0.015, 0.005, 0.005, 0, 0, 0.001};
  const Moves history = simulate_moving(cluster);
  EXPECT_EQ(history.moves, 1);
  EXPECT_LT(history.end, 0.9 * simulate_moving(cluster, false).end);
}

TEST(Mover, NothingMovesWithoutAGain) {
  Cluster full = alike(8, 4);
  full.noise = 0.02;
  EXPECT_EQ(simulate_moving(full).moves, 0);
  Cluster slow_disk = alike(5, 4);
  slow_disk.save = 50;
  EXPECT_EQ(simulate_moving(slow_disk).moves, 0);
}

TEST(Mover, FoldsThatMayStopEarlyMoveOnceTheyHaveShownThatTheyAreLong) {
  Cluster cluster = alike(5, 4);
  for (Fold& fold : cluster.folds) fold.share = 0.999;
  RecordProperty("patient", std::to_string(simulate_moving(cluster).end / fold_time));
  EXPECT_LT(simulate_moving(cluster).end / fold_time, 1.7);
  for (Fold& fold : cluster.folds) fold.share = 0.4;
  EXPECT_EQ(simulate_moving(cluster).moves, 0);
}

TEST(Mover, FoldsMoveOnlyAmongDevicesOfOneKind) {
  Cluster cluster = alike(3, 2);
  cluster.kinds = {0, 1};
  cluster.folds[1].seconds = 50;  // so that the two would end together
  EXPECT_EQ(simulate_moving(cluster).moves, 0);
  cluster = alike(4, 3);
  cluster.kinds = {0, 1, 0};
  cluster.folds[1].seconds = 70;
  const Moves history = simulate_moving(cluster);
  EXPECT_EQ(history.moves, 1);
  EXPECT_NEAR(history.end / fold_time, 1.5, 0.03);
}

TEST(Mover, NothingMovesForAFoldThatCannotStartOrWasNeverMeasured) {
  Cluster cluster = alike(3, 2);
  cluster.folds[2].waits_for = {0};
  EXPECT_EQ(simulate_moving(cluster).moves, 0);
  cluster.folds[2] = {.sort = 1};
  EXPECT_EQ(simulate_moving(cluster).moves, 0);
}

TEST(Mover, AnOrderIsWithdrawnWhenTheRunStopsOrAFoldTurnsOutToBeHeld) {
  for (const bool stops : {true, false}) {
    Scheduler scheduler(4, 3, 0);
    Mover mover(scheduler, std::vector<Mover::Task>(4));
    for (const auto& [slot, task] : scheduler.assign(0)) mover.assigned(slot, 0);
    mover.progressed(0, {.step = 1, .steps = 100}, 0);
    mover.progressed(0, {.step = 2, .steps = 100, .seconds = 1, .steps_timed = 1}, 1);
    const auto orders = mover.plan(1);
    ASSERT_EQ(orders.size(), 2);
    if (stops) scheduler.stop();
    mover.ended(orders[0].slot, stops ? Outcome::stopped : Outcome::held, 2);
    scheduler.finish(orders[0].slot, stops ? Outcome::stopped : Outcome::held, 2);
    EXPECT_THAT(mover.plan(2), ElementsAre(testing::FieldsAre(orders[1].slot, Mover::never)));
  }
}

Cluster drawn(Random& random, bool early_stopping) {
  const auto draw = [&](int bound) { return static_cast<int>(random.below(bound)); };
  Cluster cluster{.kinds = std::vector<int>(2 + draw(5)),
                  .start = 10 * random.uniform() * random.uniform(),
                  .save = 5 * random.uniform() * random.uniform(),
                  .noise = 0.1 * random.uniform(),
                  .tick = 0.25};
  if (draw(4) == 0) cluster.kinds.back() = 1;
  const int folds = 2 + draw(6);
  for (int arm = 0, arms = 1 + draw(3); arm < arms; ++arm) {
    const double seconds = 30 + 150 * random.uniform();
    for (int fold = 0; fold < folds; ++fold)
      cluster.folds.push_back({arm, seconds, early_stopping ? 0.2 + 0.8 * random.uniform() : 1});
  }
  return cluster;
}

// Folds that stop anywhere between a fifth and all of their steps cannot be foreseen; any order is a gamble.
TEST(Mover, IsNeverMuchWorseThanNotMovingAndMostlyBetter) {
  for (const bool early_stopping : {false, true}) {
    constexpr int runs = 300;
    double sum = 0;
    double worst = 0;
    for (std::uint64_t seed = 0; seed < runs; ++seed) {
      Random random(seed);
      const Cluster cluster = drawn(random, early_stopping);
      const Moves history = simulate_moving(cluster, true, seed);
      const double ratio = history.end / simulate_moving(cluster, false, seed).end;
      EXPECT_LT(ratio, early_stopping ? 1.15 : 1.03) << seed;
      EXPECT_LT(history.moves, std::ssize(cluster.kinds)) << seed;
      sum += ratio;
      worst = std::max(worst, ratio);
    }
    RecordProperty(early_stopping ? "early_stopping" : "fixed",
                   fmt::format("mean {} worst {}", sum / runs, worst));
    EXPECT_LT(sum / runs, early_stopping ? 1 : 0.95);
  }
}

TEST(Mover, ARunEndsWhateverCrashesOrWaits) {
  int moves = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Cluster cluster = drawn(random, seed % 2 == 0);
    cluster.crashes = 0.6 * random.uniform();
    if (seed % 3 == 0) cluster.folds.back().waits_for = {0, static_cast<int>(cluster.folds.size()) - 2};
    EXPECT_NO_THROW(moves += simulate_moving(cluster, true, seed).moves) << seed;
  }
  EXPECT_GT(moves, 0);
}

}  // namespace
}  // namespace cleanfold::test
