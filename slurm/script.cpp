#include "slurm/script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "settings/schema.hpp"
#include "slurm/quoting.hpp"

namespace cleanfold::slurm {
namespace {

constexpr double signal_slack_seconds = 60;  // SLURM may send --signal this much early
constexpr double summary_seconds = 600;

std::string directive(std::string_view option, std::string_view value, std::string_view what) {
  return value.empty() ? "" : fmt::format("#SBATCH --{}={}\n", option, directive_word(value, what));
}

double limit_of(const settings::Settings::Slurm& settings) {
  const auto seconds = settings.time.empty() ? INFINITY : parse_duration(settings.time);
  if (!seconds) {
    throw InputError(fmt::format(R"(slurm.time: expected a time such as "90" (minutes), "4:00:00" or )"
                                 R"("2-12:00" (days first), found {})",
                                 settings::toml_value(settings.time)));
  }
  return *seconds == 0 ? INFINITY : *seconds;
}

// Seconds before the time limit for --signal. A short job gets its signal late, so that it has time to work.
// That is safe, because the job also watches its own deadline.
int signal_seconds(const settings::Settings::Slurm& settings) {
  return static_cast<int>(
      std::clamp<double>(limit_of(settings) / 2 - signal_slack_seconds, 1, settings.signal_seconds));
}

std::string head(const Batch& batch, const settings::Settings::Slurm& settings,
                 std::string_view log_pattern) {
  const std::string log = fmt::format("{}/{}", literal_pattern(batch.folder.path.string()), log_pattern);
  return "#!/bin/bash\n" + directive("job-name", batch.name, "--out") + directive("output", log, "--out") +
         "#SBATCH --open-mode=append\n" + directive("partition", settings.partition, "slurm.partition") +
         directive("account", settings.account, "slurm.account");
}

std::string resources(const settings::Settings::Slurm& settings, const Allocation& allocation) {
  std::string text =
      fmt::format("#SBATCH --nodes={}\n#SBATCH --ntasks={}\n", allocation.nodes, allocation.ranks);
  if (allocation.gpus > 0) {
    const std::string type = settings.gpu_type.empty() ? "" : settings.gpu_type + ':';
    text += directive("gres", fmt::format("gpu:{}{}", type, allocation.gpus), "slurm.gpu_type");
    // SLURM fills a node by its CPUs, and could otherwise put more ranks on a node than it has GPUs.
    if (allocation.nodes > 1) {
      text += fmt::format("#SBATCH --ntasks-per-node={}\n", divide_up(allocation.ranks, allocation.nodes));
    }
  }
  if (allocation.cpus) text += fmt::format("#SBATCH --cpus-per-task={}\n", *allocation.cpus);
  return text + directive("mem", settings.memory, "slurm.memory") +
         directive("time", settings.time, "slurm.time") +
         fmt::format("#SBATCH --signal=B:USR1@{}\n#SBATCH --requeue\n", signal_seconds(settings));
}

std::string extra_option(std::string_view option) {
  const std::size_t end = std::min(option.find_first_of("= "), option.size());
  const std::string_view name = option.substr(0, end);
  if (!name.starts_with('-') || name.find_first_not_of('-') == std::string::npos) {
    throw InputError(
        fmt::format(R"(slurm.options: expected an option of sbatch, such as "--qos=long", found {})",
                    settings::toml_value(option)));
  }
  // A short option may run on into its value, as in -t60.
  if (name == "--array" || name.starts_with("-a") || name == "--wrap") {
    throw InputError(
        fmt::format("slurm.options: {} would change what the job runs; remove it. For an array, "
                    "use cleanfold submit --array",
                    name));
  }
  if (name == "--time" || name.starts_with("-t")) {
    throw InputError(fmt::format(
        "slurm.options: {} would not move the signal before the limit; set slurm.time instead", name));
  }
  std::string line = "#SBATCH " + directive_word(name, "slurm.options");
  if (end < option.size())
    line += option[end] + directive_word(trim(option.substr(end + 1)), "slurm.options");
  return line + '\n';
}

std::string options_and_setup(const settings::Settings::Slurm& settings) {
  std::string text;
  for (const std::string& option : settings.options) text += extra_option(trim(option));
  if (settings.setup.empty()) return text;
  return text +
         fmt::format(
             "\nset -e\n"
             "trap 'echo \"error: stopped while slurm.setup was running\" >&2; exit 75' USR1 TERM\n{}\n",
             fmt::join(settings.setup, "\n"));
}

// With exec, the command receives the signals that SLURM sends to the batch shell.
std::string exec_line(const Batch& batch) {
  std::vector<std::string> lines;
  for (std::vector<std::string> words : batch.command) {
    std::ranges::transform(words, words.begin(), shell_word);
    lines.push_back(fmt::format("{}", fmt::join(words, " ")));
  }
  return fmt::format("\nexec {}", fmt::join(lines, " \\\n  "));
}

}  // namespace

std::string job_script(const Batch& batch, const settings::Settings::Slurm& settings,
                       const Allocation& allocation) {
  return head(batch, settings, "job.log") + resources(settings, allocation) + options_and_setup(settings) +
         exec_line(batch) + '\n';
}

std::string array_script(const Batch& batch, const settings::Settings::Slurm& settings,
                         const Allocation& allocation, const std::vector<std::string>& tasks,
                         std::string_view log_stem) {
  const std::string limit = settings.array_limit ? fmt::format("%{}", *settings.array_limit) : "";
  std::string text = head(batch, settings, fmt::format("{}-%a.log", log_stem)) +
                     fmt::format("#SBATCH --array=0-{}{}\n", tasks.size() - 1, limit) +
                     resources(settings, allocation) + options_and_setup(settings) + "\ntasks=(\n";
  for (std::size_t i = 0; i < tasks.size(); ++i) text += fmt::format("  [{}]={}\n", i, shell_word(tasks[i]));
  return text + ")\n" + exec_line(batch) + " \"${tasks[SLURM_ARRAY_TASK_ID]}\"\n";
}

std::string summary_script(const Batch& batch, const settings::Settings::Slurm& asked) {
  // Keep the options that a job needs to be accepted, such as --qos, and drop the requests for resources.
  settings::Settings::Slurm settings = asked;
  std::erase_if(settings.options, [](const std::string& option) {
    constexpr std::array resources = {"--gres",   "--gpu", "-G",      "--mem", "--cpus",     "-c",
                                      "--ntasks", "-n",    "--nodes", "-N",    "--exclusive"};
    return std::ranges::any_of(resources, [&](const char* name) { return trim(option).starts_with(name); });
  });
  const double minutes = std::ceil(std::min(limit_of(settings), summary_seconds) / 60);
  return head(batch, settings, "job.log") +
         fmt::format("#SBATCH --nodes=1\n#SBATCH --ntasks=1\n#SBATCH --time={}\n", minutes) +
         options_and_setup(settings) + exec_line(batch) + '\n';
}

}  // namespace cleanfold::slurm
