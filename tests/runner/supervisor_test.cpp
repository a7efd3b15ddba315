#include "runner/ranks/supervisor.hpp"

#include <csignal>
#include <cstdlib>

#include "base/machine.hpp"
#include "tests/reports/made_up_run.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

// One rank, whose worker is a shell script. The rank's clock moves only when a test moves it.
class Supervising : public testing::Test {
 protected:
  Supervising() {
    run_.record.write();
    fs::create_directories(files_.folder);
    ::setenv("CLEANFOLD_WORKER", script_.c_str(), 1);
    workers_.emplace();
    supervisor_.emplace(
        world_, *workers_,
        RankConfig{.run = run_.record.folder, .lease_seconds = 1000, .stall_seconds = stall_seconds});
  }
  ~Supervising() override { ::unsetenv("CLEANFOLD_WORKER"); }

  // The command with which a worker sends a message.
  std::string say(const Message& sent) {
    const std::string bytes = encode_message(sent);
    const std::uint64_t size = bytes.size();
    const fs::path file = run_.scratch.write(
        unique_token(), std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes);
    return fmt::format("cat '{}' >&{}\n", file.string(), worker_channel);
  }
  std::string say_done() {
    return say(AttemptReport{Outcome::done, "",
                             FoldResult{.status = FoldStatus::done, .training = TrainingReport()}});
  }

  void assign(const std::string& commands) {
    run_.scratch.write(script_, "#!/bin/sh\n" + commands);
    fs::permissions(script_, fs::perms::owner_all);
    supervisor_->handle(message::Assign{key_});
  }

  // The next message of that type to the orchestrator.
  template <class T>
  T heard() {
    for (const double limit = steady_seconds() + 60; steady_seconds() < limit; supervisor_->wait(0.005)) {
      while (const auto received = world_.receive()) {
        if (const T* found = std::get_if<T>(&received->message)) return *found;
      }
      supervisor_->tick(now_);
    }
    throw std::runtime_error("no such message came");
  }

  AttemptReport ending() { return heard<message::Ended>().report; }

  std::vector<Outcome> outcomes() const {
    std::vector<Outcome> found;
    for (const Attempt& attempt : read_attempts(files_)) found.push_back(attempt.outcome);
    return found;
  }

  static constexpr double stall_seconds = 100;
  static constexpr const char* idle = "exec sleep 600\n";

  test::MadeUpRun run_;
  const FoldKey key_{"a", 0, 1};
  const FoldFiles files_ = run_.record.files_of(key_);
  const fs::path script_ = run_.scratch / "worker.sh";
  World world_;
  std::optional<Workers> workers_;
  std::optional<Supervisor> supervisor_;
  double now_ = 0;
};

TEST_F(Supervising, PublishesAWorkersResultAndGivesUpTheLease) {
  assign(say(message::Warning{"mind"}) + say_done());
  EXPECT_TRUE(supervisor_->busy());
  EXPECT_FALSE(Lease::try_acquire(files_.lease, 1000));
  EXPECT_EQ(heard<message::Warning>().text, "mind");
  EXPECT_EQ(ending().outcome, Outcome::done);
  EXPECT_EQ(read_json(files_.result).at("fold"), 1);
  EXPECT_TRUE(is_settled(files_));
  EXPECT_FALSE(supervisor_->busy());
  EXPECT_TRUE(Lease::try_acquire(files_.lease, 1000));
}

TEST_F(Supervising, ACrashLeavesNoResultAndTheNextAttemptIsListedAfterIt) {
  assign("kill -SEGV $$\n");
  const AttemptReport ended = ending();
  EXPECT_EQ(ended.outcome, Outcome::crashed);
  EXPECT_THAT(ended.message, HasSubstr("its worker ended with"));
  EXPECT_FALSE(fs::exists(files_.result));
  assign(say_done());
  ending();
  EXPECT_THAT(outcomes(), testing::ElementsAre(Outcome::crashed, Outcome::done));
}

TEST_F(Supervising, AReportStandsIfTheWorkerThenDies) {
  assign(say_done() + "exit 9\n");
  EXPECT_EQ(ending().outcome, Outcome::done);
}

TEST_F(Supervising, KillsAWorkerOnlyOnceItHasBeenSilentForTooLong) {
  assign(say(message::Warning()) + idle);
  const int pid = heard<message::Started>().attempt.pid;
  now_ = 50;
  heard<message::Warning>();
  supervisor_->tick(now_ + stall_seconds - 1);
  supervisor_->handle(message::Dismiss{"of an earlier attempt"});
  EXPECT_TRUE(supervisor_->busy());
  now_ += stall_seconds + 1;
  EXPECT_THAT(ending().message, HasSubstr("hung"));
  EXPECT_NE(::kill(pid, 0), 0);
}

TEST_F(Supervising, AWorkerThatIsAbandonedCountsAsStopped) {
  assign(idle);
  supervisor_->tick(stall_seconds - 1);
  supervisor_->handle(message::Abandon());
  EXPECT_EQ(ending().outcome, Outcome::stopped);
  EXPECT_THAT(outcomes(), testing::ElementsAre(Outcome::stopped));
}

TEST_F(Supervising, StartsNoWorkerOnAFoldThatIsHeldOrFinished) {
  {
    const auto other = Lease::try_acquire(files_.lease, 1000);
    assign(idle);
    EXPECT_EQ(ending().outcome, Outcome::held);
    EXPECT_THAT(outcomes(), testing::IsEmpty());
  }
  run_.finish();
  const std::string result = read_file(files_.result);
  assign(idle);
  EXPECT_FALSE(supervisor_->busy());
  EXPECT_EQ(ending().outcome, Outcome::done);
  EXPECT_EQ(read_file(files_.result), result);
}

TEST_F(Supervising, PublishesNothingOnceAnotherRunHasTakenTheLease) {
  assign(fmt::format("rm -r '{}'\n", files_.lease.string()) + say_done());
  EXPECT_EQ(ending().outcome, Outcome::held);
  EXPECT_FALSE(fs::exists(files_.result));
}

}  // namespace
}  // namespace cleanfold::test
