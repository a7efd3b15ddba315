#include "runner/ranks/scheduler.hpp"

#include <map>
#include <numeric>

#include "base/random.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::Each;
using testing::ElementsAre;

struct Fate {
  double seconds = 1;
  Outcome outcome = Outcome::done;
};

struct History {
  std::vector<std::vector<int>> slots_of_task;
  std::vector<int> times_done;
  std::vector<int> retired;
  double end = 0;
  int failed = 0;
};

// Drives a scheduler to its end, and checks on the way that no slot or task is ever used twice at once.
History simulate(int tasks, int slots, int retries, const std::function<Fate(int task, int slot)>& fate) {
  Scheduler scheduler(tasks, slots, retries);
  History history{std::vector<std::vector<int>>(tasks), std::vector<int>(tasks)};
  std::multimap<double, std::pair<Scheduler::Assignment, Outcome>> running;
  std::vector<bool> slot_busy(slots);
  std::vector<bool> task_busy(tasks);
  while (!scheduler.over()) {
    for (const auto& assignment : scheduler.assign(history.end)) {
      EXPECT_FALSE(slot_busy[assignment.slot] || task_busy[assignment.task]);
      slot_busy[assignment.slot] = task_busy[assignment.task] = true;
      history.slots_of_task[assignment.task].push_back(assignment.slot);
      const Fate next = fate(assignment.task, assignment.slot);
      running.insert({history.end + next.seconds, {assignment, next.outcome}});
    }
    if (running.empty()) {
      ADD_FAILURE() << "work is left and nothing runs";
      break;
    }
    const auto event = running.extract(running.begin());
    const auto [assignment, outcome] = event.mapped();
    history.end = event.key();
    slot_busy[assignment.slot] = task_busy[assignment.task] = false;
    if (outcome == Outcome::done) ++history.times_done[assignment.task];
    if (scheduler.finish(assignment.slot, outcome, history.end).retired)
      history.retired.push_back(assignment.slot);
  }
  history.failed = scheduler.failed();
  return history;
}

TEST(Scheduler, AThousandRanksFinishTenThousandFoldsDespiteCrashesAndBrokenDevices) {
  Random random(1);
  double work = 0;
  const History history = simulate(10000, 1000, 4, [&](int, int slot) {
    if (slot % 100 == 7) return Fate{0.01, Outcome::crashed};
    const Fate fate{1 + random.uniform(), random.below(50) == 0 ? Outcome::crashed : Outcome::done};
    work += fate.seconds;
    return fate;
  });
  EXPECT_THAT(history.times_done, Each(1));
  EXPECT_EQ(std::ranges::count_if(history.retired, [](int slot) { return slot % 100 == 7; }), 10);
  EXPECT_LE(history.retired.size(), 12);
  EXPECT_LT(history.end, work / 988 + 3 * 2) << "ranks idled for more than the last fold and its retries";
}

TEST(Scheduler, EveryTaskEndsDoneOnceOrFailedWhateverCrashes) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const auto draw = [&](int bound) { return static_cast<int>(random.below(bound)); };
    const int tasks = 1 + draw(12);
    const double crashes = random.uniform() * 1.1;
    const History history = simulate(tasks, 1 + draw(5), draw(4), [&](int, int) {
      return Fate{random.uniform(), random.uniform() < crashes ? Outcome::crashed
                                    : draw(10) == 0            ? Outcome::failed
                                                               : Outcome::done};
    });
    EXPECT_THAT(history.times_done, Each(testing::Le(1))) << seed;
    EXPECT_EQ(std::reduce(history.times_done.begin(), history.times_done.end()) + history.failed, tasks)
        << seed;
  }
}

TEST(Scheduler, ATaskThatAlwaysCrashesGetsItsRetriesAndRetiresNobody) {
  const History history =
      simulate(4, 2, 2, [](int task, int) { return Fate{1, task == 0 ? Outcome::crashed : Outcome::done}; });
  EXPECT_EQ(history.slots_of_task[0].size(), 3);
  EXPECT_EQ(history.failed, 1);
  EXPECT_THAT(history.retired, ElementsAre());
}

TEST(Scheduler, WhenEverythingCrashesNoTaskGetsMoreThanItsRetries) {
  const History history = simulate(5, 3, 2, [](int, int) { return Fate{1, Outcome::crashed}; });
  EXPECT_THAT(history.slots_of_task, Each(testing::SizeIs(3)));
  EXPECT_EQ(history.failed, 5);
}

TEST(Scheduler, TheLastTryWaitsForAnotherSlot) {
  const History history =
      simulate(2, 2, 2, [](int, int slot) { return slot == 1 ? Fate{0.01, Outcome::crashed} : Fate{100}; });
  EXPECT_THAT(history.slots_of_task[1], ElementsAre(1, 1, 0));
  EXPECT_EQ(history.failed, 0);
}

TEST(Scheduler, AFailureIsNotRetried) {
  const History history = simulate(1, 2, 2, [](int, int) { return Fate{1, Outcome::failed}; });
  EXPECT_THAT(history.slots_of_task[0], ElementsAre(0));
}

TEST(Scheduler, AHeldTaskIsLookedAtAgainLaterAndCostsNoRetry) {
  Scheduler scheduler(1, 1, 0);
  ASSERT_EQ(scheduler.assign(0).size(), 1);
  scheduler.finish(0, Outcome::held, 0);
  EXPECT_TRUE(scheduler.assign(0.1).empty());
  EXPECT_FALSE(scheduler.over());
  EXPECT_EQ(scheduler.assign(1).size(), 1);
}

TEST(Scheduler, AfterAStopNothingStartsAndACrashIsOnlyUnfinished) {
  Scheduler scheduler(3, 2, 0);
  scheduler.assign(0);
  scheduler.stop();
  EXPECT_FALSE(scheduler.finish(0, Outcome::crashed, 1).gave_up);
  EXPECT_TRUE(scheduler.assign(1).empty());
  EXPECT_FALSE(scheduler.over());
  scheduler.finish(1, Outcome::stopped, 1);
  EXPECT_TRUE(scheduler.over());
  EXPECT_EQ(scheduler.unfinished(), 3);
}

TEST(Scheduler, ADeferredTaskStartsWhenTheOthersHaveEndedInAnyWay) {
  Scheduler scheduler(3, 3, /*retries=*/0);
  scheduler.defer(0, {1, 2});
  ASSERT_EQ(scheduler.assign(0).size(), 2);
  scheduler.finish(0, Outcome::done, 1);
  EXPECT_TRUE(scheduler.assign(1).empty());
  EXPECT_EQ(scheduler.waiting(), 1);
  scheduler.finish(1, Outcome::crashed, 2);
  EXPECT_FALSE(scheduler.over());
  ASSERT_EQ(scheduler.assign(2).size(), 1);
  EXPECT_EQ(scheduler.task_on(0), 0);
  scheduler.finish(0, Outcome::done, 3);
  EXPECT_TRUE(scheduler.over());
}

TEST(Scheduler, ADeferredTaskLetsTheOthersMoveAndIsUnfinishedAfterAStop) {
  Scheduler scheduler(5, 2, /*retries=*/0);
  scheduler.defer(4, {0, 1, 2, 3});
  scheduler.assign(0);
  EXPECT_TRUE(scheduler.in_last_round());
  EXPECT_THAT(scheduler.queue(), ElementsAre(2, 3));
  scheduler.stop();
  for (const int slot : {0, 1}) scheduler.finish(slot, Outcome::done, 1);
  EXPECT_TRUE(scheduler.over());
  EXPECT_EQ(scheduler.unfinished(), 3);
}

}  // namespace
}  // namespace cleanfold::test
