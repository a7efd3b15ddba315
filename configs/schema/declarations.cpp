#include "configs/schema/field.hpp"

namespace cleanfold {
namespace {

const Json unset;
const Json empty_list = Json::array();

constexpr Range above_zero{.low = 0, .open_low = true};
constexpr Range from_zero{.low = 0};
constexpr Range from_one{.low = 1};
constexpr Range from_zero_below_one{.low = 0, .high = 1, .open_high = true};
constexpr Range between_zero_and_one{.low = 0, .high = 1, .open_low = true, .open_high = true};
constexpr Range float_scale{.low = 1e-30, .high = 3e38};

using S = const Settings&;
const Condition with_size{"with preprocess.size", [](S s) { return !s.preprocess.size.empty(); }};
const Condition drawn_folds{"without folds.column and folds.leave_one_group_out",
                            [](S s) { return s.folds.column.empty() && !s.folds.leave_one_group_out; }};
const Condition validating{R"(with train.patience or train.select = "best")",
                           [](S s) { return s.validates(); }};
const Condition built_in{"without model.file", [](S s) { return s.model.file.empty(); }};
const Condition own_model{"with model.file", [](S s) { return !s.model.file.empty(); }};
const Condition with_mlp{R"(with model.arch = "mlp")", [](S s) { return s.model.arch == "mlp"; }};
const Condition with_cnn{R"(with model.arch = "cnn")", [](S s) { return s.model.arch == "cnn"; }};
const Condition with_backbone{"with model.pretrained, model.freeze or train.backbone_lr",
                              [](S s) { return s.has_backbone(); }};
const Condition unfrozen{"without model.freeze", [](S s) { return !s.model.freeze; }};
const Condition with_sgd{R"(with train.optimizer = "sgd")", [](S s) { return s.train.optimizer == "sgd"; }};
const Condition with_adam{R"(with train.optimizer = "adam" or "adamw")",
                          [](S s) { return s.train.optimizer != "sgd"; }};
const Condition with_poly{R"(with train.schedule = "poly")", [](S s) { return s.train.schedule == "poly"; }};
const Condition with_step{R"(with train.schedule = "step")", [](S s) { return s.train.schedule == "step"; }};
const Condition with_fp16{R"(with train.precision = "fp16")",
                          [](S s) { return s.train.precision == "fp16"; }};
const Condition recovering{R"(with health.on_failure = "recover")",
                           [](S s) { return s.health.on_failure == "recover"; }};
const Condition on_gpu{"on a GPU", [](S s) { return s.run.device != "cpu"; }};

std::vector<std::string> metrics_and(std::vector<std::string> words) {
  for (const char* name : {"loss", "accuracy", "balanced_accuracy", "f1", "auc", "average_precision",
                           "sensitivity", "specificity"}) {
    words.emplace_back(name);
  }
  return words;
}

// clang-format off
std::vector<Declaration> data_settings() {
  return {
    {.field = CLEANFOLD_FIELD(seed), .initial = 0,
     .description = "Every random draw follows from it: splits, initial weights, batches, dropout.",
     .range = from_zero, .shared = true},

    {.field = CLEANFOLD_FIELD(data.path), .initial = unset,
     .description = "A CSV file, a folder of class folders, or an .npz file. Required.",
     .shared = true, .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(data.task), .initial = "classification",
     .description = "What is predicted.",
     .choices = {"classification"}, .shared = true},
    {.field = CLEANFOLD_FIELD(data.input), .initial = unset,
     .description = "The column of paths: images, volumes, .npy files or DICOM folders. Without it, the other "
                    "columns are the features."},
    {.field = CLEANFOLD_FIELD(data.array), .initial = unset,
     .description = "Instead of `data.input`: an .npy file whose first axis follows the rows. Samples keep "
                    "their shape.",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(data.label), .initial = "label",
     .description = "The column of class names.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(data.positive), .initial = unset,
     .description = "Of two classes, the one that is scored. Default: the last in order.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(data.group), .initial = unset,
     .description = "The column, such as a patient id, whose values are never on both sides of a split. "
                    "`false` says that there are no groups.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(data.id), .initial = unset,
     .description = "The column that names each sample. Default: the input path as written, else the row "
                    "number from 0.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(data.features), .initial = empty_list,
     .description = "The feature columns of a table. Default: all that have no other role."},
    {.field = CLEANFOLD_FIELD(data.ignore), .initial = empty_list,
     .description = "Columns of a table that are not features."},

    {.field = CLEANFOLD_FIELD(preprocess.spacing), .initial = empty_list,
     .description = "`[z, y, x]` in millimetres that scans are resampled to, or `[y, x]` for single slices.",
     .range = above_zero},
    {.field = CLEANFOLD_FIELD(preprocess.window), .initial = empty_list,
     .description = "`[low, high]` that values are clipped to, in the file's units, such as Hounsfield's.",
     .range = {.low = -3e38, .high = 3e38}},
    {.field = CLEANFOLD_FIELD(preprocess.size), .initial = empty_list,
     .description = "`[y, x]` that images are brought to, or `[z, y, x]` for volumes. Required if their sizes "
                    "differ.",
     .range = {.low = 1, .high = 16384}},
    {.field = CLEANFOLD_FIELD(preprocess.fit), .initial = "auto",
     .description = "How samples reach that size: stretched, or cut and padded around the centre. `auto` is "
                    "`crop_pad` with `preprocess.spacing`, else `resize`.",
     .choices = {"auto", "resize", "crop_pad"}, .used = with_size},
    {.field = CLEANFOLD_FIELD(preprocess.channels), .initial = unset,
     .description = "1 makes images grey and 3 makes them RGB. Default: 3 if any file is stored in colour, else 1.",
     .range = {.low = 1, .high = 3}},
    {.field = CLEANFOLD_FIELD(preprocess.normalize), .initial = "auto",
     .description = "`train`: by each channel's or feature's mean and deviation in the fold's training part. "
                    "`sample`: by each sample's own. `imagenet`: by ImageNet's. `none`: values stay as they "
                    "are. `pretrained`: as the weights expect. `auto`: that if there are any, `none` for "
                    "`model.file`, else `train`.",
     .choices = {"auto", "train", "sample", "imagenet", "pretrained", "none"}},

    {.field = CLEANFOLD_FIELD(folds.k), .initial = 5,
     .description = "The number of folds.",
     .range = {.low = 2}, .used = drawn_folds, .shared = true},
    {.field = CLEANFOLD_FIELD(folds.repeats), .initial = 1,
     .description = "How often the whole cross-validation is run, each time with new splits and weights.",
     .range = {.low = 1, .high = 10000}, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(folds.stratify), .initial = true,
     .description = "Gives each fold the same share of each class, as far as groups allow.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(folds.leave_one_group_out), .initial = false,
     .description = "Makes each group a fold.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(folds.column), .initial = unset,
     .description = "The column that gives each sample's fold.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(folds.validation_fraction), .initial = 0.2,
     .description = "The share of a fold's training part that is set aside, whole groups at a time, to stop "
                    "early or choose an epoch.",
     .range = {.low = 0, .high = 0.5, .open_low = true}, .used = validating, .shared = true},
  };
}

std::vector<Declaration> training_settings() {
  return {
    {.field = CLEANFOLD_FIELD(model.arch), .initial = "auto",
     .description = "The network. `auto` is `resnet18` for images and `mlp` for anything else.",
     .choices = {"auto", "mlp", "cnn", "resnet18", "resnet34", "resnet50"}, .used = built_in},
    {.field = CLEANFOLD_FIELD(model.hidden), .initial = {128, 128},
     .description = "The widths of the hidden layers: Linear and ReLU for each, then Linear.",
     .range = {.low = 1, .high = 65536}, .used = with_mlp},
    {.field = CLEANFOLD_FIELD(model.channels), .initial = {16, 32, 64},
     .description = "The widths of the stages: a 3x3 convolution, BatchNorm and ReLU for each, with a 2x "
                    "max-pool between them, then a global average and Linear.",
     .range = {.low = 1, .high = 8192}, .used = with_cnn},
    {.field = CLEANFOLD_FIELD(model.dropout), .initial = 0.0,
     .description = "The dropout probability before the last layer.",
     .range = from_zero_below_one, .used = built_in},
    {.field = CLEANFOLD_FIELD(model.file), .initial = unset,
     .description = "A TorchScript file with your own network, instead of `model.arch`. Every fold starts "
                    "from its weights.",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(model.reinitialize), .initial = false,
     .description = "Draws new weights, with PyTorch's layer defaults, for the whole network or for these "
                    "submodules.",
     .used = own_model},
    {.field = CLEANFOLD_FIELD(model.pretrained), .initial = unset,
     .description = "The backbone's weights: a safetensors, .pth, .pt or .ckpt file, or "
                    "`hf://OWNER/NAME[@REVISION][/FILE]`.",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(model.backbone), .initial = unset,
     .description = "The submodule that `model.pretrained`, `model.freeze` and `train.backbone_lr` act on. "
                    "Default: all but the head.",
     .used = with_backbone},
    {.field = CLEANFOLD_FIELD(model.head), .initial = unset,
     .description = "The submodule that is never pretrained or frozen, even inside the backbone. Default: the "
                    "layer that runs last, or the `fc`, `head`, `heads` or `classifier` around it.",
     .used = with_backbone},
    {.field = CLEANFOLD_FIELD(model.freeze), .initial = false,
     .description = "Keeps the backbone as it is, BatchNorm's running statistics included."},

    {.field = CLEANFOLD_FIELD(train.epochs), .initial = 10,
     .description = "Passes over the training part. With 0, the network is scored as it starts.",
     .range = {.low = 0, .high = 1e6}},
    {.field = CLEANFOLD_FIELD(train.batch_size), .initial = 32,
     .description = "The samples of one optimizer step, however they are split over devices or by "
                    "`train.accumulate`. A lone last sample joins the batch before it.",
     .range = from_one},
    {.field = CLEANFOLD_FIELD(train.accumulate), .initial = 1,
     .description = "Splits each batch into this many passes, to save memory.",
     .range = from_one},
    {.field = CLEANFOLD_FIELD(train.optimizer), .initial = "adamw",
     .description = "PyTorch's fused optimizer of that name.",
     .choices = {"adamw", "adam", "sgd"}},
    {.field = CLEANFOLD_FIELD(train.lr), .initial = 1e-3,
     .description = "The learning rate.",
     .range = from_zero},
    {.field = CLEANFOLD_FIELD(train.backbone_lr), .initial = unset,
     .description = "The backbone's learning rate. Default: `train.lr`.",
     .range = from_zero, .used = unfrozen},
    {.field = CLEANFOLD_FIELD(train.weight_decay), .initial = unset,
     .description = "As in PyTorch, on every parameter. Default: 0.01 for `adamw`, else 0.",
     .range = from_zero},
    {.field = CLEANFOLD_FIELD(train.momentum), .initial = 0.0,
     .description = "The momentum.",
     .range = from_zero_below_one, .used = with_sgd},
    {.field = CLEANFOLD_FIELD(train.nesterov), .initial = false,
     .description = "Uses Nesterov's momentum.",
     .used = with_sgd},
    {.field = CLEANFOLD_FIELD(train.betas), .initial = {0.9, 0.999},
     .description = "The decay of the two moment estimates.",
     .range = from_zero_below_one, .used = with_adam},
    {.field = CLEANFOLD_FIELD(train.eps), .initial = 1e-8,
     .description = "Added to the denominator.",
     .range = {.low = 1e-30}, .used = with_adam},
    {.field = CLEANFOLD_FIELD(train.schedule), .initial = "constant",
     .description = "How the rate changes after the warm-up, step by step. `cosine` and `poly` end at 0.",
     .choices = {"constant", "cosine", "poly", "step"}},
    {.field = CLEANFOLD_FIELD(train.warmup_epochs), .initial = 0.0,
     .description = "The rate first rises in a straight line, for this long.",
     .range = {.low = 0, .high = 1e6}},
    {.field = CLEANFOLD_FIELD(train.poly_power), .initial = 0.9,
     .description = "The exponent of the decay.",
     .range = above_zero, .used = with_poly},
    {.field = CLEANFOLD_FIELD(train.step_epochs), .initial = 10,
     .description = "The epochs between two drops of the rate.",
     .range = from_one, .used = with_step},
    {.field = CLEANFOLD_FIELD(train.step_factor), .initial = 0.1,
     .description = "What each drop multiplies the rate by.",
     .range = above_zero, .used = with_step},
    {.field = CLEANFOLD_FIELD(train.clip_norm), .initial = unset,
     .description = "Scales the gradients down to at most this L2 norm.",
     .range = above_zero},
    {.field = CLEANFOLD_FIELD(train.class_weights), .initial = "none",
     .description = "Weighs the loss by class: inversely to the counts in the fold's training part, or by one "
                    "number for each class, in order.",
     .range = above_zero, .choices = {"none", "balanced"}},
    {.field = CLEANFOLD_FIELD(train.label_smoothing), .initial = 0.0,
     .description = "The share of each target that is spread over all classes.",
     .range = from_zero_below_one},
    {.field = CLEANFOLD_FIELD(train.precision), .initial = "auto",
     .description = "The type that autocast computes in; weights and the loss are always fp32. `auto` is `bf16` "
                    "on GPUs from Ampere on, `fp16` on Volta and Turing, else `fp32`.",
     .choices = {"auto", "fp32", "bf16", "fp16"}},
    {.field = CLEANFOLD_FIELD(train.patience), .initial = unset,
     .description = "Stops after this many epochs without a better `train.monitor` on the validation split.",
     .range = from_one},
    {.field = CLEANFOLD_FIELD(train.select), .initial = "auto",
     .description = "The epoch that is scored: the last, or the best on the validation split. `auto` is `best` "
                    "with `train.patience`, else `last`.",
     .choices = {"auto", "last", "best"}},
    {.field = CLEANFOLD_FIELD(train.monitor), .initial = "loss",
     .description = "What makes an epoch the best.",
     .choices = metrics_and({}), .used = validating},
  };
}

std::vector<Declaration> numeric_settings() {
  return {
    {.field = CLEANFOLD_FIELD(scaler.init_scale), .initial = 65536.0,
     .description = "The loss scale that each fold starts with.",
     .range = float_scale, .used = with_fp16},
    {.field = CLEANFOLD_FIELD(scaler.growth_factor), .initial = 2.0,
     .description = "What the scale is multiplied by after `scaler.growth_interval` clean steps.",
     .range = {.low = 1, .open_low = true}, .used = with_fp16},
    {.field = CLEANFOLD_FIELD(scaler.backoff_factor), .initial = 0.5,
     .description = "What the scale is multiplied by after an overflow.",
     .range = between_zero_and_one, .used = with_fp16},
    {.field = CLEANFOLD_FIELD(scaler.growth_interval), .initial = 2000,
     .description = "The clean steps in a row after which the scale grows.",
     .range = from_one, .used = with_fp16},
    {.field = CLEANFOLD_FIELD(scaler.min_scale), .initial = 1e-4,
     .description = "The scale's floor. An overflow there is a `scale_collapse`.",
     .range = float_scale, .used = with_fp16},

    {.field = CLEANFOLD_FIELD(health.anomaly), .initial = "auto",
     .description = "When PyTorch's anomaly mode is on. `auto`: only while a bad step is replayed. It never "
                    "stops a fold by itself.",
     .choices = {"auto", "always", "off"}, .neutral = true},
    {.field = CLEANFOLD_FIELD(health.on_failure), .initial = "stop",
     .description = "After a real fault the fold fails, or goes on from its last good state: in a wider type "
                    "after an overflow, at a tenth of the rate after a divergence.",
     .choices = {"stop", "recover"}},
    {.field = CLEANFOLD_FIELD(health.recoveries), .initial = 3,
     .description = "How often one fold may recover.",
     .range = from_one, .used = recovering},
    {.field = CLEANFOLD_FIELD(health.divergence_factor), .initial = 100.0,
     .description = "A loss that stays this many times above the untrained network's is a `divergence`.",
     .range = {.low = 5}},
    {.field = CLEANFOLD_FIELD(health.replays), .initial = 8,
     .description = "How many skipped fp16 steps in every thousand steps are replayed, to confirm that they are "
                    "harmless. Real faults are always replayed.",
     .range = from_zero, .neutral = true},
    {.field = CLEANFOLD_FIELD(health.sample_steps), .initial = 100,
     .description = "The steps between two samples of each layer's activations and gradients; 0 for none.",
     .range = from_zero, .neutral = true},

    {.field = CLEANFOLD_FIELD(cuda.deterministic), .initial = false,
     .description = "Allows only algorithms that give the same bytes each time, and turns cuDNN's timing "
                    "trials off.",
     .used = on_gpu},
    {.field = CLEANFOLD_FIELD(cuda.cudnn_benchmark), .initial = true,
     .description = "Lets cuDNN time its convolution algorithms and keep the fastest.",
     .used = on_gpu},
    {.field = CLEANFOLD_FIELD(cuda.tf32), .initial = true,
     .description = "Lets fp32 convolutions and matrix products use TF32.",
     .used = on_gpu},

    {.field = CLEANFOLD_FIELD(metrics.primary), .initial = "auto",
     .description = "The metric that tables lead with. `auto` is `auc` for two classes and `accuracy` for more.",
     .choices = metrics_and({"auto"}), .shared = true, .neutral = true},
  };
}

std::vector<Declaration> run_settings() {
  return {
    {.field = CLEANFOLD_FIELD(run.device), .initial = "auto",
     .description = "`auto` is `cuda` where there is a GPU. A device that is not there is an error.",
     .choices = {"auto", "cpu", "cuda"}, .shared = true},
    {.field = CLEANFOLD_FIELD(run.threads), .initial = unset,
     .description = "The CPU threads of each worker. Default: the cores shared out when the run begins, then "
                    "kept for the run.",
     .range = {.low = 1, .high = 1024}, .shared = true},
    {.field = CLEANFOLD_FIELD(run.devices_per_fold), .initial = 1,
     .description = "The ranks that share each fold and its batches.",
     .range = {.low = 1, .high = 1024}, .shared = true},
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
    {.field = CLEANFOLD_FIELD(run.cache_dir), .initial = unset,
     .description = "Where decoded samples are kept; every node must see it. Default: `$CLEANFOLD_CACHE`, else "
                    "`RUN/cache`.",
     .shared = true, .neutral = true, .path = true},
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
     .description = "The CPUs of each rank. Default: `run.threads`, else the site's.",
     .range = {.low = 1, .high = 1024}},
    {.field = CLEANFOLD_FIELD(slurm.memory), .initial = unset,
     .description = "The memory on each node, such as `64G`. Default: the site's."},
    {.field = CLEANFOLD_FIELD(slurm.time), .initial = unset,
     .description = "The time limit between two requeues, such as `4:00:00` or `2-00:00`. Default: the site's."},
    {.field = CLEANFOLD_FIELD(slurm.signal_seconds), .initial = 120,
     .description = "How long before a job's time limit all folds checkpoint and stop; at most half of the "
                    "limit is used. It holds for any `cleanfold run` inside a job.",
     .range = {.low = 1, .high = 65535}},
    {.field = CLEANFOLD_FIELD(slurm.launcher), .initial = "srun",
     .description = "What starts the ranks: `srun --mpi=pmix`, or the `mpirun` that cleanfold was built with.",
     .choices = {"srun", "mpirun"}},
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

}  // namespace

const std::vector<Declaration>& declarations() {
  static const std::vector<Declaration> all = [] {
    std::vector<Declaration> list;
    for (const auto& part :
         {data_settings(), training_settings(), numeric_settings(), run_settings(), slurm_settings()}) {
      list.insert(list.end(), part.begin(), part.end());
    }
    return list;
  }();
  return all;
}

}  // namespace cleanfold
