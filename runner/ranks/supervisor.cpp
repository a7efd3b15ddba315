#include "runner/ranks/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "records/identity.hpp"
#include "records/outputs.hpp"

namespace cleanfold {
namespace {

// The kernel's out-of-memory killer leaves only a SIGKILL and a counter: this control group's, if it has
// one, else the host's.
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

Json crash(const std::string& message) {
  return {{"outcome", "crashed"}, {"message", message}};
}

// A full disk is the same on every rank; any other error of the file system may be this node's.
Json report_of(const std::exception& error) {
  return is_disk_full(error) ? failure_report("disk", disk_full_message(error.what())) : crash(error.what());
}

}  // namespace

void Supervisor::handle(int from, const Message& message) {
  const std::string type = message.type();
  const Json& head = message.head;
  try {
    if (type == "assign") begin(head.at("key"));
    if (type == "join") {
      ticket_ = head.at("ticket");
      start_worker(head.at("job"));
    }
  } catch (const std::exception& error) {
    conclude(report_of(error));
  }
  if (!worker_) return;
  if (type == "stop") {
    release();
    pass_on(message);
  }
  if (type == "pause") pass_on(message);
  if (type == "abandon")
    end_worker({{"outcome", "stopped"}, {"message", "did not stop in time; its last checkpoint stands"}});
  if (head.value("ticket", "") != ticket_) return;
  if (type == "relay") pass_on({{{"type", "relay"}, {"from", from - leader()}}, message.payload});
  if (type == "staging") last_progress_ = now_;
  if (type == "dismiss") worker_.reset();
  if (type == "left") end_worker(head.at("report"));
}

void Supervisor::begin(const FoldKey& key) {
  key_ = key;
  attempts_.clear();
  const FoldFiles files(config_.run, key);
  lease_ = Lease::try_acquire(files.lease, config_.lease_seconds);
  if (!lease_) {
    conclude({{"outcome", "held"}, {"message", Lease::holder(files.lease).value_or("another run")}});
    return;
  }
  if (is_settled(files)) {
    const bool done = read_json(files.result).at("status") == "done";
    conclude({{"outcome", done ? "done" : "failed"}, {"message", "another run finished it"}});
    return;
  }
  clear_fold_outputs(files);
  attempts_ = read_attempts(files);
  ticket_ = unique_token();
  const Job job{config_.run, key, lease_->staging()};
  tell_members({{"type", "join"}, {"job", job}});
  start_worker(job);
  attempts_.push_back({host_name(), world_.rank(), worker_->process->pid(), unix_seconds()});
  lease_->publish(files.attempts, json_document(attempts_));
  world_.send(0, {{{"type", "started"}, {"attempt", attempts_.back()}}});
}

void Supervisor::start_worker(Job job) {
  job.member = world_.rank() - leader();
  job.gpu = config_.gpu;
  const FoldFiles files(config_.run, job.key);
  const Descriptor nothing = open_file("/dev/null", O_RDONLY);
  const Descriptor log =
      open_file(leads() ? files.log : files.folder / fmt::format("log-member-{}.txt", job.member),
                O_WRONLY | O_CREAT | O_APPEND);
  auto [mine, theirs] = socket_pair();
  Command command = worker_command({"train", job.key.name()});  // the name is for ps
  command.descriptors = {{0, nothing.get()}, {1, log.get()}, {2, log.get()}, {worker_channel, theirs.get()}};
  command.shielded = true;
  if (!stage_) stage_.emplace(config_.run);
  stage_->begin(job.key);
  command.variables["CLEANFOLD_STAGED"] = stage_->folder().string();
  // The rank is silent while it waits for the template.
  worker_.emplace(workers_.start(command, std::min(config_.lease_seconds / 10, 2.0)), std::move(mine));
  worker_->oom_kills_before = oom_kills();
  Json head = job;
  head["type"] = "job";
  worker_->held.push_back({head});
  last_progress_ = last_renewal_ = now_;
  wait_for_stage();
}

// The worker opens no file before it has its job, so it can load its libraries meanwhile.
void Supervisor::wait_for_stage() {
  std::vector<std::string> warnings;
  if (stage_->finished(warnings)) {
    for (const std::string& text : warnings) world_.send(0, {{{"type", "warning"}, {"text", text}}});
    release();
  } else if (now_ - last_staging_word_ > std::min(config_.stall_seconds / 5, 5.0)) {
    last_staging_word_ = now_;
    world_.send(leader(), {{{"type", "staging"}, {"ticket", ticket_}}});
  }
}

void Supervisor::pass_on(Message message) {
  worker_->held.empty() ? worker_->channel.send(message) : worker_->held.push_back(std::move(message));
}

void Supervisor::release() {
  for (const Message& message : std::exchange(worker_->held, {})) worker_->channel.send(message);
}

void Supervisor::tick(double now) {
  now_ = now;
  if (!worker_) return;
  const std::optional<Exit> exit = worker_->process->poll();
  listen();  // after the poll, so that the last words of a worker that has ended are heard
  if (exit) {
    conclude(worker_->report.is_null() ? report_of_death(*exit) : worker_->report);
    return;
  }
  if (!worker_->held.empty()) wait_for_stage();
  if (!leads()) return;  // a member that hangs stops the leader too
  if (now - last_progress_ > config_.stall_seconds) {
    end_worker(crash(fmt::format("its worker hung: no progress for {} (run.stall_seconds)",
                                 format_seconds(config_.stall_seconds))));
  }
  if (now - last_renewal_ > std::min(config_.lease_seconds / 5, 5.0)) {
    last_renewal_ = now;
    if (!lease_->renew()) end_worker({{"outcome", "held"}, {"message", "a run that took it over"}});
  }
}

void Supervisor::listen() {
  while (auto message = worker_->channel.receive()) {
    last_progress_ = now_;
    const std::string type = message->type();
    if (type == "warning" || (type == "pace" && config_.reports_pace && leads())) world_.send(0, *message);
    if (type == "report" && worker_->report.is_null()) worker_->report = message->head;
    if (type == "relay") {
      message->head["ticket"] = ticket_;
      world_.send(leader() + message->head.at("to").get<int>(), *message);
    }
  }
}

void Supervisor::end_worker(Json report) {
  if (worker_->report.is_null()) worker_->report = std::move(report);
  worker_->process->kill();
}

Json Supervisor::report_of_death(const Exit& exit) const {
  if (exit.signal == SIGKILL && oom_kills() > worker_->oom_kills_before) {
    return failure_report("memory", out_of_memory_message("the system killed the worker"));
  }
  return crash("its worker ended with " + exit.describe());
}

void Supervisor::conclude(Json report) {
  worker_.reset();
  if (!leads()) {
    // Every member reaches the end, a stop or a numeric failure together with the leader, which reports it.
    const bool own_trouble = report.at("outcome") == "crashed" ||
                             report.value("/findings/failure"_json_pointer, "numeric") != "numeric";
    report["message"] = fmt::format("on rank {}, {}", world_.rank(), report.value("message", ""));
    if (own_trouble) world_.send(leader(), {{{"type", "left"}, {"ticket", ticket_}, {"report", report}}});
    return;
  }
  tell_members({{"type", "dismiss"}});
  if (lease_ && !lease_->renew()) report = {{"outcome", "held"}, {"message", "a run that took it over"}};
  try {
    if (!attempts_.empty() && report.at("outcome") != "held") publish(report);
  } catch (const std::exception& error) {
    if (report.at("outcome") == "done") report = report_of(error);
  }
  lease_.reset();
  report["type"] = "ended";
  world_.send(0, {report});
}

void Supervisor::publish(const Json& report) {
  const FoldFiles files(config_.run, key_);
  Attempt& attempt = attempts_.back();
  attempt.ended = unix_seconds();
  attempt.outcome = report.at("outcome");
  attempt.message = report.value("message", "");
  if (report.contains("findings")) {
    Json result = fold_result(key_, attempts_, report.at("findings"));
    if (attempt.outcome == "done") result["files"] = hashes_of_outputs(files);
    lease_->publish(files.result, json_document(result));
  }
  if (attempt.outcome == "done") {
    fs::remove(files.progress);
    remove_checkpoints(files);  // several times the size of the model, and of no more use
    fs::create_directory(files.checkpoints);
    fs::create_directory(files.incidents);
  }
  lease_->publish(files.attempts, json_document(attempts_));
  list_fold_outputs(files);
}

void Supervisor::tell_members(const Json& head) {
  Message message{head};
  message.head["ticket"] = ticket_;
  for (int member = 1; member < config_.devices_per_fold; ++member)
    world_.send(world_.rank() + member, message);
}

void Supervisor::wait(double seconds) const {
  if (!worker_) {
    sleep_seconds(seconds);
  } else if (worker_->channel.closed()) {
    sleep_seconds(0.0005);  // it is about to exit
  } else {
    // On the CPU, a process group's gradients wait here for MPI to be polled.
    worker_->channel.wait(config_.relays_gradients ? 0.0003 : seconds);
  }
}

}  // namespace cleanfold
