#include "slurm/allocation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::slurm {
namespace {

// One core each to queue GPU steps, run backward passes, prefetch data, and run the rank and its checkpoints.
constexpr int cores_for_a_gpu = 4;

std::optional<int> cpus_of(const settings::Settings& settings, int ranks_on_a_gpu = 1) {
  if (settings.slurm.cpus) return settings.slurm.cpus;
  if (settings.run.threads || settings.slurm.gpus == 0) return settings.run.threads;
  return divide_up(cores_for_a_gpu, ranks_on_a_gpu);
}

std::optional<double> whole_number(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  return std::strtod(text.c_str(), nullptr);
}

}  // namespace

Allocation allocation_for_job(const settings::Settings& settings, std::optional<int> ranks) {
  const int nodes = settings.slurm.nodes;
  const int gpus = settings.slurm.gpus;
  const int devices_per_fold = settings.run.devices_per_fold;
  const int sharers = settings.run.device == "cpu" ? 1 : settings.run.workers_per_device;
  const int count = ranks.value_or(nodes * (gpus > 0 ? gpus * sharers : devices_per_fold));
  if (count < nodes) {
    throw InputError(fmt::format(
        "-j {}: expected a rank for each of the {} nodes; raise it, or lower slurm.nodes", count, nodes));
  }
  const bool on_gpus = gpus > 0 && settings.run.device != "cpu";
  if (on_gpus && count > nodes * gpus * sharers) {
    throw InputError(fmt::format(
        "-j {}: {}, and the job has {}; lower it, or raise slurm.gpus, slurm.nodes or run.workers_per_device",
        count,
        sharers == 1 ? "each rank needs a GPU of its own"
                     : fmt::format("at most {} ranks may share a GPU", sharers),
        nodes * gpus));
  }
  if (const int together = std::min(devices_per_fold, divide_up(count, nodes)); on_gpus && together > gpus) {
    throw InputError(
        fmt::format("run.workers_per_device: {} ranks of one fold would be on a node with {}, and they "
                    "cannot share one; set it to 1, "
                    "or raise slurm.gpus",
                    together, count_of(gpus, "GPU")));
  }
  if (count % devices_per_fold != 0) {
    throw InputError(fmt::format(
        "run.devices_per_fold: {} cannot form groups of {}; ask for a multiple of that with -j or slurm.gpus",
        count_of(count, "rank"), devices_per_fold));
  }
  return {nodes, count, gpus, cpus_of(settings, sharers)};
}

Allocation allocation_for_fold(const settings::Settings& settings) {
  const int devices_per_fold = settings.run.devices_per_fold;
  if (settings.slurm.gpus == 0) return {1, devices_per_fold, 0, cpus_of(settings)};
  const int nodes = divide_up(devices_per_fold, settings.slurm.gpus);
  return {nodes, devices_per_fold, divide_up(devices_per_fold, nodes), cpus_of(settings)};
}

std::optional<double> parse_duration(std::string_view text) {
  if (lower(text) == "unlimited" || lower(text) == "infinite") return INFINITY;
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string::npos;
  const auto days = has_days ? whole_number(std::string(text.substr(0, dash))) : 0;
  const auto parts = split(text.substr(has_days ? dash + 1 : 0), ':');
  if (!days || parts.empty() || parts.size() > 3) return std::nullopt;

  constexpr std::array<double, 3> units = {3600, 60, 1};
  std::size_t unit = has_days || parts.size() == 3 ? 0 : 1;
  double seconds = *days * 86400;
  for (const std::string& part : parts) {
    const auto number = whole_number(part);
    if (!number) return std::nullopt;
    seconds += *number * units.at(unit++);
  }
  return seconds;
}

double stop_margin(const settings::Settings::Slurm& settings, double limit_seconds) {
  return std::min<double>(settings.signal_seconds, limit_seconds / 2);
}

}  // namespace cleanfold::slurm
