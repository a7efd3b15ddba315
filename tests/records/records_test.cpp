#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/process.hpp"
#include "records/channel.hpp"
#include "records/lease.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;

TEST(Lease, HasOneHolderUntilItIsGivenUp) {
  const test::Scratch folder;
  auto first = Lease::try_acquire(folder.path(), 60);
  ASSERT_TRUE(first);
  EXPECT_FALSE(Lease::try_acquire(folder.path(), 60));
  EXPECT_THAT(Lease::holder(folder.path()).value_or(""), HasSubstr(std::to_string(::getpid())));
  first.reset();
  EXPECT_FALSE(Lease::holder(folder.path()));
  EXPECT_TRUE(Lease::try_acquire(folder.path(), 60));
}

TEST(Lease, PassesOnAtOnceWhenItsHolderDiesOnThisHost) {
  const test::Scratch folder;
  const pid_t child = ::fork();
  if (child == 0) ::_exit(Lease::acquire(folder.path(), 3600).renew() ? 0 : 1);
  int status = 1;
  ::waitpid(child, &status, 0);
  ASSERT_EQ(status, 0);
  EXPECT_TRUE(Lease::try_acquire(folder.path(), 60));
}

TEST(Lease, ASilentHolderIsSupersededAndCanPublishNothing) {
  const test::Scratch folder;
  const Lease slow = Lease::acquire(folder / "lease", 60);
  AtomicFile half_written(folder / "model", slow.staging());
  fs::last_write_time(slow.staging(), fs::file_time_type::clock::now() - std::chrono::seconds(61));
  const auto successor = Lease::try_acquire(folder / "lease", 60);
  ASSERT_TRUE(successor);
  EXPECT_FALSE(slow.renew());
  EXPECT_THROW(half_written.publish(), std::system_error);
  EXPECT_THROW(slow.publish(folder / "model", "old"), std::system_error);
  successor->publish(folder / "model", "new");
  EXPECT_EQ(read_file(folder / "model"), "new");
}

TEST(Lease, AHeartbeatKeepsIt) {
  const test::Scratch folder;
  const Lease lease = Lease::acquire(folder.path(), 60);
  fs::last_write_time(lease.staging(), fs::file_time_type::clock::now() - std::chrono::seconds(61));
  EXPECT_TRUE(lease.renew());
  EXPECT_FALSE(Lease::try_acquire(folder.path(), 60));
}

TEST(Lease, RivalsNeverHoldItTogether) {
  const test::Scratch folder;
  std::atomic<int> holders = 0;
  std::atomic<int> turns = 0;
  std::vector<std::jthread> rivals;
  while (rivals.size() < 6) {
    rivals.emplace_back([&] {
      while (turns < 300) {
        const auto lease = Lease::try_acquire(folder.path(), 60);
        if (!lease) continue;
        EXPECT_EQ(++holders, 1);
        std::this_thread::yield();
        EXPECT_TRUE(lease->renew());
        ++turns;
        --holders;
      }
    });
  }
}

TEST(Channel, CarriesMessagesLargerThanItsBufferInOrder) {
  auto [one, other] = socket_pair();
  std::optional<Channel> sender(std::move(one));
  Channel receiver(std::move(other));
  const std::string payload = std::string(3'000'000, '\n') + std::string(5, '\0');
  sender->send(message::Relay{.to = 2, .bytes = payload});
  sender->send(message::Stop());
  std::vector<Message> received;
  while (received.size() < 2) {
    sender->receive();
    if (auto message = receiver.receive()) received.push_back(*message);
  }
  EXPECT_TRUE(std::get<message::Relay>(received[0]).bytes == payload);
  EXPECT_EQ(std::get<message::Relay>(received[0]).to, 2);
  EXPECT_TRUE(std::holds_alternative<message::Stop>(received[1]));
  sender.reset();
  EXPECT_FALSE(receiver.receive());
  EXPECT_TRUE(receiver.closed());
}

}  // namespace
}  // namespace cleanfold::test
