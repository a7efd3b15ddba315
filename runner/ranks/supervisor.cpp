#include "runner/ranks/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "records/identity.hpp"
#include "records/outputs.hpp"

namespace cleanfold::runner {
namespace {

// The kernel's out-of-memory killer leaves only a SIGKILL and a counter. Reads this control group's counter
// if it has one, else the host's.
std::int64_t oom_kills() {
  std::string group;
  std::getline(std::ifstream("/proc/self/cgroup"), group);
  const std::string events =
      group.starts_with("0::") ? "/sys/fs/cgroup" + group.substr(3) + "/memory.events" : "";
  std::ifstream counters(fs::exists(events) ? events : "/proc/vmstat");
  std::string name;
  for (std::int64_t count = 0; counters >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

records::AttemptReport crash(const std::string& why) {
  return {records::Outcome::crashed, why};
}

records::AttemptReport taken_over() {
  return {records::Outcome::held, "a run that took it over"};
}

// A full disk affects every rank, so it is not retried. Other file system errors may be local to this node.
records::AttemptReport report_of(const std::exception& error) {
  return records::is_disk_full(error) ? records::AttemptReport::of_failure(
                                            records::Failure::disk, records::disk_full_message(error.what()))
                                      : crash(error.what());
}

}  // namespace

void Supervisor::handle(const records::Message& news) {
  try {
    records::dispatch(
        news, [&](const records::message::Assign& assign) { begin(assign.key); },
        [&](const records::message::Join& join) {
          ticket_ = join.ticket;
          start_worker(join.job);
        });
  } catch (const std::exception& error) {
    conclude(report_of(error));
  }
  if (!worker_) return;
  records::dispatch(
      news,
      [&](const records::message::Stop&) {
        release();
        pass_on(news);
      },
      [&](const records::message::Pause&) { pass_on(news); },
      [&](const records::message::Abandon&) {
        end_worker({records::Outcome::stopped, "did not stop in time; its last checkpoint stands"});
      },
      [&](const records::message::Relay& relay) {
        if (relay.ticket == ticket_) pass_on(news);
      },
      [&](const records::message::Staging& staging) {
        if (staging.ticket == ticket_) last_progress_ = now_;
      },
      [&](const records::message::Dismiss& dismiss) {
        if (dismiss.ticket == ticket_) worker_.reset();
      },
      [&](const records::message::MemberFailed& left) {
        if (left.ticket == ticket_) end_worker(left.report);
      });
}

void Supervisor::begin(const records::FoldKey& key) {
  key_ = key;
  attempts_.clear();
  const records::FoldFiles files(config_.run, key);
  lease_ = records::Lease::try_acquire(files.lease, config_.lease_seconds);
  if (!lease_) {
    conclude({records::Outcome::held, records::Lease::holder(files.lease).value_or("another run")});
    return;
  }
  if (const records::FoldResult result = records::read_result(files); records::is_settled(result)) {
    conclude(
        {result.is_done() ? records::Outcome::done : records::Outcome::failed, "another run finished it"});
    return;
  }
  records::clear_fold_outputs(files);
  attempts_ = records::read_attempts(files);
  ticket_ = unique_token();
  const records::Job job{config_.run, key, lease_->staging()};
  tell_members(records::message::Join{ticket_, job});
  start_worker(job);
  attempts_.push_back({host_name(), world_.rank(), worker_->process->pid(), unix_seconds()});
  lease_->publish(files.attempts, json_document(attempts_));
  world_.send(0, records::message::Started{attempts_.back()});
}

void Supervisor::start_worker(records::Job job) {
  job.member = world_.rank() - leader();
  job.gpu = config_.gpu;
  const records::FoldFiles files(config_.run, job.key);
  const Descriptor nothing = open_file("/dev/null", O_RDONLY);
  const Descriptor log =
      open_file(leads() ? files.log : files.folder / fmt::format("log-member-{}.txt", job.member),
                O_WRONLY | O_CREAT | O_APPEND);
  auto [mine, theirs] = socket_pair();
  Command command = planning::worker_command({"train", job.key.name()});  // the name is for ps
  command.descriptors = {
      {0, nothing.get()}, {1, log.get()}, {2, log.get()}, {records::worker_channel, theirs.get()}};
  command.blocks_stop_signals = true;
  if (!stage_) stage_.emplace(config_.run);
  stage_->begin(job.key);
  command.variables["CLEANFOLD_STAGED"] = stage_->folder().string();
  // Keep the wait short: the rank sends no heartbeat while it waits for the template.
  worker_.emplace(workers_.start(command, std::min(config_.lease_seconds / 10, 2.0)), std::move(mine));
  worker_->oom_kills_before = oom_kills();
  worker_->held.emplace_back(std::move(job));
  last_progress_ = last_renewal_ = now_;
  wait_for_stage();
}

// The worker opens no file until it gets its job, so it can load its libraries while the caches are staged.
void Supervisor::wait_for_stage() {
  std::vector<std::string> warnings;
  if (stage_->finished(warnings)) {
    for (const std::string& text : warnings) world_.send(0, records::message::Warning{text});
    release();
  } else if (now_ - last_staging_word_ > std::min(config_.stall_seconds / 5, 5.0)) {
    last_staging_word_ = now_;
    world_.send(leader(), records::message::Staging{ticket_});
  }
}

void Supervisor::pass_on(const records::Message& order) {
  worker_->held.empty() ? worker_->channel.send(order) : worker_->held.push_back(order);
}

void Supervisor::release() {
  for (const records::Message& order : std::exchange(worker_->held, {})) worker_->channel.send(order);
}

void Supervisor::tick(double now) {
  now_ = now;
  if (!worker_) return;
  const std::optional<Exit> exit = worker_->process->poll();
  listen();  // after the poll, so that an ended worker's last messages are read
  if (exit) {
    conclude(worker_->report ? *worker_->report : report_of_death(*exit));
    return;
  }
  if (!worker_->held.empty()) wait_for_stage();
  if (!leads()) return;  // a hung member also stalls the leader, which detects it
  if (now - last_progress_ > config_.stall_seconds) {
    end_worker(crash(fmt::format("its worker hung: no progress for {} (run.stall_seconds)",
                                 format_seconds(config_.stall_seconds))));
  }
  if (now - last_renewal_ > std::min(config_.lease_seconds / 5, 5.0)) {
    last_renewal_ = now;
    if (!lease_->renew()) end_worker(taken_over());
  }
}

void Supervisor::listen() {
  while (auto news = worker_->channel.receive()) {
    last_progress_ = now_;
    records::dispatch(
        *news, [&](const records::message::Warning&) { world_.send(0, *news); },
        [&](const records::Pace&) {
          if (config_.reports_pace && leads()) world_.send(0, *news);
        },
        [&](const records::AttemptReport& report) {
          if (!worker_->report) worker_->report = report;
        });
    if (auto* relay = std::get_if<records::message::Relay>(&*news)) {
      relay->ticket = ticket_;
      relay->from = world_.rank() - leader();
      world_.send(leader() + relay->to, *news);
    }
  }
}

void Supervisor::end_worker(records::AttemptReport report) {
  if (!worker_->report) worker_->report = std::move(report);
  worker_->process->kill();
}

records::AttemptReport Supervisor::report_of_death(const Exit& exit) const {
  if (exit.signal == SIGKILL && oom_kills() > worker_->oom_kills_before) {
    return records::AttemptReport::of_failure(records::Failure::memory,
                                              records::out_of_memory_message("the system killed the worker"));
  }
  return crash("its worker ended with " + exit.describe());
}

void Supervisor::conclude(records::AttemptReport report) {
  worker_.reset();
  if (!leads()) {
    // Members reach the end, a stop or a numeric failure together with the leader, which reports those. So a
    // member reports only its other failures.
    const bool own_trouble = report.outcome == records::Outcome::crashed ||
                             (report.result && !records::is_settled(*report.result));
    report.message = fmt::format("on rank {}, {}", world_.rank(), report.message);
    if (own_trouble) world_.send(leader(), records::message::MemberFailed{ticket_, report});
    return;
  }
  tell_members(records::message::Dismiss{ticket_});
  if (lease_ && !lease_->renew()) report = taken_over();
  try {
    if (!attempts_.empty() && report.outcome != records::Outcome::held) publish(report);
  } catch (const std::exception& error) {
    if (report.outcome == records::Outcome::done) report = report_of(error);
  }
  lease_.reset();
  world_.send(0, records::message::Ended{report});
}

void Supervisor::publish(const records::AttemptReport& report) {
  const records::FoldFiles files(config_.run, key_);
  records::Attempt& attempt = attempts_.back();
  attempt.ended = unix_seconds();
  attempt.outcome = report.outcome;
  attempt.message = report.message;
  if (report.result) {
    records::FoldResult result = *report.result;
    result.set_attempts(key_, attempts_);
    if (result.is_done()) result.files = records::hashes_of_outputs(files);
    lease_->publish(files.result, json_document(result));
  }
  if (attempt.outcome == records::Outcome::done) {
    fs::remove(files.progress);
    records::remove_checkpoints(files);  // several times the size of the model, and of no more use
    fs::create_directory(files.checkpoints);
    fs::create_directory(files.incidents);
  }
  lease_->publish(files.attempts, json_document(attempts_));
  records::list_fold_outputs(files);
}

void Supervisor::tell_members(const records::Message& order) {
  for (int member = 1; member < config_.devices_per_fold; ++member)
    world_.send(world_.rank() + member, order);
}

void Supervisor::wait(double seconds) const {
  if (!worker_) {
    sleep_seconds(seconds);
  } else if (worker_->channel.closed()) {
    sleep_seconds(0.0005);  // the worker is about to exit
  } else {
    // On the CPU, a process group's gradients wait here for MPI to be polled.
    worker_->channel.wait(config_.relays_gradients ? 0.0003 : seconds);
  }
}

}  // namespace cleanfold::runner
