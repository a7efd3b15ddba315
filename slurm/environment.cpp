#include "slurm/environment.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <initializer_list>

#include "base/machine.hpp"
#include "base/text.hpp"

namespace cleanfold::slurm {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

// The variables that connect a task to its launcher, not those on how PMIx is installed and tuned.
bool is_of_a_rank(std::string_view name) {
  return starts_with_any(name, {"PMI_", "PMIX_", "OMPI_COMM_WORLD_"}) &&
         !starts_with_any(name, {"PMIX_MCA_", "PMIX_INSTALL_", "PMIX_PREFIX"});
}

// Variables that the user or the site sets, which are kept. Listing these is safer than listing the variables
// that SLURM sets, which grow with each release.
bool is_a_preference(std::string_view name) {
  return starts_with_any(name, {"SLURM_CONF", "SLURM_JWT", "SLURM_SACK_", "SLURM_CLUSTERS", "SLURM_ACCOUNT",
                                "SLURM_HINT", "SLURM_PMIX_"}) &&
         name != "SLURM_PMIX_MAPPING_SERV";
}

struct Override {
  std::string_view option;     // the option's prefix
  std::string_view variables;  // separated by spaces
};

// sbatch reads most options from the variable SBATCH_<LONG_NAME>. This table has the options with other
// variable names, and the variables of options that exclude each other.
constexpr std::array<Override, 15> irregular = {{
    {"--time=", "SBATCH_TIMELIMIT"},
    {"--requeue", "SBATCH_NO_REQUEUE"},
    {"--no-requeue", "SBATCH_REQUEUE"},
    {"--mem=", "SBATCH_MEM_PER_NODE SBATCH_MEM_PER_CPU SBATCH_MEM_PER_GPU"},
    {"--mem-per-", "SBATCH_MEM_PER_NODE SBATCH_MEM_PER_CPU SBATCH_MEM_PER_GPU"},
    {"--gres=gpu", "SBATCH_GPUS SBATCH_GPUS_PER_NODE SBATCH_GPUS_PER_SOCKET SBATCH_GPUS_PER_TASK"},
    {"--cpus-per-task", "SBATCH_CPUS_PER_GPU"},
    {"--clusters", "SLURM_CLUSTERS"},
    {"--cluster=", "SBATCH_CLUSTERS SLURM_CLUSTERS"},
    {"-M", "SBATCH_CLUSTERS SLURM_CLUSTERS"},
    {"-A", "SBATCH_ACCOUNT"},
    {"-C", "SBATCH_CONSTRAINT"},
    {"-G", "SBATCH_GPUS"},
    {"-p", "SBATCH_PARTITION"},
    {"-q", "SBATCH_QOS"},
}};

std::string variable_of(std::string_view long_option) {
  std::string name(long_option.substr(2, long_option.find_first_of("= ") - 2));
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return "SBATCH_" + name;
}

}  // namespace

Variables without_this_job() {
  const auto id = environment_variable("SLURM_JOB_ID");
  if (!id) return {};
  Variables unset = unset_variables([](std::string_view name) {
    return (starts_with_any(name, {"SLURM_", "SLURMD_", "SRUN_"}) && !is_a_preference(name)) ||
           is_of_a_rank(name) ||
           starts_with_any(name, {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES",
                                  "ZE_AFFINITY_MASK"});
  });
  // Sites give each job a temporary folder, and remove it when the job ends.
  if (environment_variable("TMPDIR").value_or("").find(*id) != std::string::npos) unset["TMPDIR"] = "";
  return unset;
}

Variables without_overrides(std::string_view script) {
  // These would turn the job into an array, make sbatch wait for its end, and redirect errors from its log.
  Variables unset = {{"SBATCH_ARRAY_INX", ""}, {"SBATCH_WAIT", ""}, {"SBATCH_ERROR", ""}};
  constexpr std::string_view mark = "#SBATCH ";
  for (const std::string& line : split(script, '\n')) {
    if (!line.starts_with(mark)) continue;
    const std::string_view option = std::string_view(line).substr(mark.size());
    if (option.starts_with("--")) unset[variable_of(option)] = "";
    for (const Override& entry : irregular) {
      if (!option.starts_with(entry.option)) continue;
      for (const std::string& name : split(entry.variables, ' ')) unset[name] = "";
    }
  }
  return unset;
}

Variables without_filters() {
  return unset_variables([](std::string_view name) {
    return starts_with_any(name, {"SQUEUE_", "SCONTROL_", "SLURM_CLUSTERS"});
  });
}

Variables without_outer_step() {
  // Only srun sets SLURM_CPU_BIND_TYPE, so a binding without it comes from the user and is kept. A step needs
  // no memory option to get all of its job's memory.
  const bool bound = environment_variable("SLURM_CPU_BIND_TYPE").has_value();
  return unset_variables([&](std::string_view name) {
    return is_of_a_rank(name) || starts_with_any(name, {"SLURM_MEM_PER_", "SLURM_CLUSTERS"}) ||
           (bound && name.starts_with("SLURM_CPU_BIND"));
  });
}

}  // namespace cleanfold::slurm
