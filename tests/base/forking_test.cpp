#include "base/forking.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/environment.hpp"
#include "base/machine.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

constexpr double patience = 60;

std::string of_process(pid_t pid, const char* file) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + '/' + file), line);
  return line;
}

pid_t parent_of(pid_t pid) {
  const std::string stat = of_process(pid, "stat");
  return std::stoi(stat.substr(stat.rfind(')') + 4));
}

bool ends(pid_t pid) {
  for (int looks = 0; looks < 6000 && !of_process(pid, "cmdline").empty(); ++looks) sleep_seconds(0.01);
  return of_process(pid, "cmdline").empty();
}

// Returns once ps shows it as that.
std::unique_ptr<Child> sleeper_of(const ForkServer& origin) {
  std::unique_ptr<Child> child = fork_from(origin.address(), {{"program", "sleep"}}, patience).child;
  while (!of_process(child->pid(), "cmdline").starts_with(std::string("program\0sleep\0", 14)) &&
         !child->poll())
    sleep_seconds(0.001);
  return child;
}

TEST(ForkServer, GivesEachChildItsOwnArgumentsVariablesAndDescriptors) {
  const ForkServer origin(FORKING_PROGRAM);
  const Start start = [&](const Command& command) {
    return fork_from(origin.address(), command, patience).child;
  };
  const Captured first = run_command({{"program", "say", "a b"}, {{"WORD", "\xff=x"}}}, "y", start);
  EXPECT_EQ(first.output, "a b|\xff=x|y");
  EXPECT_EQ(first.exit.describe(), "exit status 3");
  EXPECT_EQ(run_command({{"program", "say", ""}}, "z", start).output, "|unset|z");
}

TEST(ForkServer, AChildWithoutVariablesCanListThem) {
  const ForkServer origin(FORKING_PROGRAM);
  const Command command{{"program", "count"}, unset_variables([](std::string_view) { return true; })};
  EXPECT_EQ(fork_from(origin.address(), command, patience).child->wait().describe(), "exit status 0");
}

TEST(ForkServer, ChildrenAreShieldedAndEndOneByOne) {
  const ForkServer origin(FORKING_PROGRAM);
  const auto first = sleeper_of(origin);
  const auto second = sleeper_of(origin);
  ::kill(second->pid(), SIGTERM);
  first->kill();
  EXPECT_EQ(first->wait().signal, SIGKILL);
  EXPECT_FALSE(second->poll().has_value());
  ::kill(second->pid(), SIGALRM);
  EXPECT_EQ(second->wait().signal, SIGALRM);
}

TEST(ForkServer, OnceDismissedEndsWithItsLastChild) {
  ForkServer origin(FORKING_PROGRAM);
  const auto child = sleeper_of(origin);
  const pid_t parent = parent_of(child->pid());
  origin.dismiss();
  EXPECT_TRUE(fork_from(origin.address(), {{"program", "sleep"}}, patience).template_is_gone);
  child->kill();
  EXPECT_EQ(child->wait().signal, SIGKILL);
  EXPECT_TRUE(ends(parent));
}

TEST(ForkServer, AChildOutlivesItAndCanStillBeKilledEvenWhileSuspended) {
  std::optional<ForkServer> origin(FORKING_PROGRAM);
  const std::string address = origin->address();
  const auto child = sleeper_of(*origin);
  origin.reset();
  EXPECT_TRUE(fork_from(address, {{"program", "sleep"}}, patience).template_is_gone);
  EXPECT_FALSE(child->poll().has_value());
  ::kill(child->pid(), SIGSTOP);
  child->kill();
  EXPECT_FALSE(child->wait().known);
  EXPECT_TRUE(ends(child->pid()));
}

TEST(ForkServer, OneThatIsSlowIsNotTakenForDead) {
  const ForkServer origin(FORKING_PROGRAM);
  const pid_t parent = parent_of(sleeper_of(origin)->pid());
  ::kill(parent, SIGSTOP);
  ::waitpid(parent, nullptr, WUNTRACED);
  const Forked late = fork_from(origin.address(), {{"program", "sleep"}}, 0.01);
  EXPECT_FALSE(late.child || late.template_is_gone);
  ::kill(parent, SIGCONT);
  EXPECT_FALSE(sleeper_of(origin)->poll().has_value());
}

TEST(ForkServer, AProgramThatIsNoneCountsAsGone) {
  const ForkServer origin("false");
  EXPECT_TRUE(fork_from(origin.address(), {{"program", "sleep"}}, patience).template_is_gone);
}

}  // namespace
}  // namespace cleanfold::test
