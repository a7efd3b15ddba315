#include "slurm/this_job.hpp"

#include <cmath>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "slurm/allocation.hpp"
#include "slurm/client.hpp"

namespace cleanfold::slurm {
namespace {

constexpr double patience_seconds = 30;

double time_in(const char* variable) {
  const auto text = environment_variable(variable);
  const double seconds = text ? std::strtod(text->c_str(), nullptr) : 0;
  return seconds > 0 ? seconds : NAN;
}

Deadlines before(double end, double margin) {
  return {end - margin, end - std::min(margin / 4, 20.0)};
}

}  // namespace

std::optional<std::string> this_job_id() {
  // Not SLURM_JOB_ID: for one task of each array it is the array's own id, which to scontrol means all tasks.
  const auto array = environment_variable("SLURM_ARRAY_JOB_ID");
  const auto task = environment_variable("SLURM_ARRAY_TASK_ID");
  return array && task ? *array + '_' + *task : environment_variable("SLURM_JOB_ID");
}

bool this_job_has_gpus() {
  return environment_variable("SLURM_JOB_GPUS").has_value();
}

Deadlines deadlines(const settings::Settings::Slurm& settings) {
  const auto id = this_job_id();
  if (!id) return {};
  const double end = time_in("SLURM_JOB_END_TIME");
  if (end < unix_seconds() - 300) {  // a shell can outlive its allocation
    log::warn("SLURM_JOB_END_TIME says that job {} ended long ago, so it is ignored", *id);
    return {};
  }
  if (!std::isnan(end))
    return before(end, stop_margin(settings, std::fmin(end - time_in("SLURM_JOB_START_TIME"), INFINITY)));
  try {
    for (const QueuedJob& job : queued({.ids = {*id}}, patience_seconds)) {
      const auto left = parse_duration(job.left);
      const auto limit = parse_duration(job.limit);
      if (left && limit && std::isfinite(*left))
        return before(unix_seconds() + *left, stop_margin(settings, *limit));
    }
  } catch (const Error& error) {
    log::warn("the time limit of job {} is not known ({}), so only a signal stops the folds before it", *id,
              error.what());
  }
  return {};
}

bool requeue_this_job() {
  // Cancellation and pre-emption send the same signal. Check the state, or scontrol would revive a cancelled
  // job by requeueing it.
  const std::string id = this_job_id().value_or("");
  const std::vector<QueuedJob> jobs = queued({.ids = {id}}, patience_seconds);
  if (jobs.empty() || jobs.front().state != "RUNNING") return false;
  log::info("requeueing job {}", id);
  requeue(id);
  return true;
}

}  // namespace cleanfold::slurm
