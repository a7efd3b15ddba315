#include "settings/declarations.hpp"

namespace cleanfold::settings::declared {

// clang-format off
std::vector<Declaration> run_settings() {
  return {
    {.field = CLEANFOLD_FIELD(run.device), .initial = "auto",
     .description = "`auto` is `cuda` where there is a GPU, except for a tiny `mlp`. A device that is not there is "
                    "an error.",
     .choices = {"auto", "cpu", "cuda"}, .shared = true},
    {.field = CLEANFOLD_FIELD(run.threads), .initial = unset,
     .description = "The CPU threads of each worker. Default: the cores shared out when the run begins, then "
                    "kept for the run.",
     .range = {.low = 1, .high = 1024}, .shared = true},
    {.field = CLEANFOLD_FIELD(run.devices_per_fold), .initial = 1,
     .description = "The ranks that share each fold and its batches.",
     .range = {.low = 1, .high = 1024}, .shared = true},
    {.field = CLEANFOLD_FIELD(run.workers_per_device), .initial = 1,
     .description = "The folds that train on each GPU at once. Small models leave a GPU mostly idle.",
     .range = {.low = 1, .high = 64}, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.move_folds), .initial = true,
     .description = "Pauses folds and resumes them on other workers when that ends the run sooner.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.checkpoint_seconds), .initial = 300.0,
     .description = "The time between two checkpoints of a fold; 0 saves after every step.",
     .range = from_zero, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.retries), .initial = 2,
     .description = "How often a fold is resumed after its worker crashed or hung.",
     .range = from_zero, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.stall_seconds), .initial = 600.0,
     .description = "A worker that makes no progress for this long counts as hung and is ended.",
     .range = from_one, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.lease_seconds), .initial = 60.0,
     .description = "After this long without a heartbeat, a fold held on another host is taken over, and a "
                    "silent rank ends the job.",
     .range = from_one, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.blending_gb), .initial = unset,
     .description = "The memory in which a worker blends a case's windows. A case that needs more is done in parts, "
                    "which is slower and gives the same mask. Default: up to 2, or a quarter of a GPU.",
     .range = above_zero, .used = segmenting, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(run.cache_dir), .initial = unset,
     .description = "Where decoded samples are kept; every node must see it. Default: `$CLEANFOLD_CACHE`, else "
                    "`RUN/cache`.",
     .shared = true, .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(run.stage_dir), .initial = unset,
     .description = "A folder on each node's own disk that the cache is copied to before training. Variables in "
                    "it, as in `$SLURM_TMPDIR`, are read on the node.",
     .shared = true, .neutral = true},
  };
}

std::vector<Declaration> slurm_settings() {
  std::vector<Declaration> list = {
    {.field = CLEANFOLD_FIELD(slurm.partition), .initial = unset,
     .description = "The partition that `cleanfold submit` asks for. Default: the site's."},
    {.field = CLEANFOLD_FIELD(slurm.account), .initial = unset,
     .description = "The account that is charged. Default: the site's."},
    {.field = CLEANFOLD_FIELD(slurm.nodes), .initial = 1,
     .description = "The nodes of the job. A task of an array takes only as many as its fold needs.",
     .range = {.low = 1, .high = 4096}},
    {.field = CLEANFOLD_FIELD(slurm.gpus), .initial = 0,
     .description = "The GPUs on each node. With any, `run.device = \"auto\"` means `cuda`.",
     .range = {.low = 0, .high = 1024}},
    {.field = CLEANFOLD_FIELD(slurm.gpu_type), .initial = unset,
     .description = "The kind of GPU as the site names it, such as `a100`. Default: any.",
     .used = {"with slurm.gpus", [](S s) { return s.slurm.gpus > 0; }}},
    {.field = CLEANFOLD_FIELD(slurm.cpus), .initial = unset,
     .description = "The CPUs of each rank. Default: `run.threads`, else 4 for each GPU, else the site's.",
     .range = {.low = 1, .high = 1024}},
    {.field = CLEANFOLD_FIELD(slurm.memory), .initial = unset,
     .description = "The memory on each node, such as `64G`. Default: the site's."},
    {.field = CLEANFOLD_FIELD(slurm.time), .initial = unset,
     .description = "The time limit between two requeues, such as `4:00:00` or `2-00:00`. Default: the site's."},
    {.field = CLEANFOLD_FIELD(slurm.signal_seconds), .initial = 120,
     .description = "How long before a job's time limit all folds checkpoint and stop; at most half of the "
                    "limit is used. It holds for any `cleanfold run` inside a job.",
     .range = {.low = 1, .high = 65535}},
    {.field = CLEANFOLD_FIELD(slurm.launcher), .initial = "auto",
     .description = "What starts the ranks: `srun`, or the `mpirun` that cleanfold was built with. `auto` takes "
                    "`srun`, unless there are several ranks and SLURM has no PMIx that works.",
     .choices = {"auto", "srun", "mpirun"}},
    {.field = CLEANFOLD_FIELD(slurm.array_limit), .initial = unset,
     .description = "The most tasks of `submit --array` that run at once. Default: no limit.",
     .range = from_one},
    {.field = CLEANFOLD_FIELD(slurm.setup), .initial = empty_list,
     .description = "Shell lines that the job runs first, such as `module load cuda`."},
    {.field = CLEANFOLD_FIELD(slurm.options), .initial = empty_list,
     .description = "More options for sbatch, one each, such as `--qos=long`. They win over the settings above."},
  };
  for (Declaration& declaration : list) declaration.shared = declaration.neutral = true;
  return list;
}
// clang-format on

}  // namespace cleanfold::settings::declared
