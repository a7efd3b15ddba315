#include "settings/architectures.hpp"
#include "settings/declarations.hpp"

namespace cleanfold::settings::declared {
namespace {

const Condition with_classes{"for any task but regression", [](S s) { return s.data.task->has_classes; }};
const Condition with_bags{"with data.bags", [](S s) { return s.data.bags; }};
const Condition in_batches{"without data.edges", [](S s) { return !s.is_graph(); }};
const Condition without_file{"without model.file", [](S s) { return s.model.file.empty(); }};
const Condition with_file{"with model.file", [](S s) { return !s.model.file.empty(); }};
const Condition built_in{"with a built-in network", [](S s) { return architecture_of(s).built_in; }};
const Condition from_python{"with a library's network, or a function in model.file",
                            [](S s) { return architecture_of(s).needs_export; }};
const Condition with_hidden{R"(with model.arch = "mlp" or "gcn")",
                            [](S s) { return architecture_of(s).has_hidden; }};
const Condition with_stages{R"(with model.arch = "cnn", or "unet" without a ResNet encoder)",
                            [](S s) { return backbone_of(s).has_stages; }};
const Condition with_unet{R"(with model.arch = "unet")", [](S s) { return architecture_of(s).has_encoder; }};
const Condition with_own_stages{R"(with model.arch = "unet" without a ResNet encoder)",
                                [](S s) { return backbone_of(s).has_encoder; }};
const Condition with_blocks{R"(with model.encoder = "residual")", [](S s) {
                              return architecture_of(s).has_encoder && s.model.has_residual_encoder();
                            }};
const Condition in_epochs{"without train.steps", [](S s) { return !s.train.steps; }};
const Condition validating{R"(with [tune], train.patience or train.select = "best")",
                           [](S s) { return s.tuned || s.validates(); }};
const Condition with_backbone{"with model.pretrained, model.freeze or train.backbone_lr",
                              [](S s) { return s.has_backbone(); }};
const Condition unfrozen{"without model.freeze", [](S s) { return !s.model.freeze; }};
const Condition with_features{"with model.freeze, and not for TorchScript or a plug-in",
                              [](S s) { return s.model.freeze && !architecture_of(s).is_opaque; }};
const Condition with_sgd{R"(with train.optimizer = "sgd")", [](S s) { return s.train.optimizer == "sgd"; }};
const Condition with_adam{R"(with train.optimizer = "adam" or "adamw")",
                          [](S s) { return s.train.optimizer != "sgd"; }};
const Condition with_poly{R"(with train.schedule = "poly")", [](S s) { return s.train.schedule == "poly"; }};
const Condition with_step{R"(with train.schedule = "step")", [](S s) { return s.train.schedule == "step"; }};
const Condition with_fp16{R"(with train.precision = "fp16")",
                          [](S s) { return s.train.precision == "fp16"; }};
const Condition recovering{R"(with health.on_failure = "recover")",
                           [](S s) { return s.health.on_failure == "recover"; }};
const Condition on_cpu{"on the CPU", [](S s) { return s.run.device != "cuda"; }};
const Condition on_gpu{"on a GPU", [](S s) { return s.run.device != "cpu"; }};

std::vector<std::string> architectures_and(std::vector<std::string> words, bool only_resnets) {
  for (const Architecture& architecture : built_in_architectures()) {
    if (!only_resnets || architecture.is_resnet()) words.push_back(architecture.name);
  }
  return words;
}

std::vector<std::string> all_networks() {
  std::vector<std::string> words = architectures_and({"auto"}, /*only_resnets=*/false);
  words.insert(words.end(), {"timm:NAME", "torchvision:NAME", "monai:CLASS", "transformers:OWNER/NAME"});
  return words;
}

}  // namespace

// clang-format off
std::vector<Declaration> training_settings() {
  return {
    {.field = CLEANFOLD_FIELD(model.arch), .initial = "auto",
     .description = "The network: a built-in one, or a library's. `auto` is `unet` for segmentation, `gcn` for a "
                    "graph, `resnet18` for images and `mlp` for anything else.",
     .choices = all_networks(), .used = without_file},
    {.field = CLEANFOLD_FIELD(model.args), .initial = unset,
     .description = "Keyword arguments for the library's constructor, or for your function. An arm or `--set` "
                    "changes single ones, as in `model.args.drop_rate = 0.1`; an empty table removes all.",
     .used = from_python, .merges = true},
    {.field = CLEANFOLD_FIELD(model.encoder), .initial = "auto",
     .description = "The U-Net's way down. `residual` is that of nnU-Net's ResEnc presets. `auto` is the one "
                    "that `model.pretrained` is for, else `plain`.",
     .choices = architectures_and({"auto", "plain", "residual"}, /*only_resnets=*/true), .used = with_unet},
    {.field = CLEANFOLD_FIELD(model.hidden), .initial = {128, 128},
     .description = "The widths of the hidden layers.",
     .range = {.low = 1, .high = 65536}, .used = with_hidden},
    {.field = CLEANFOLD_FIELD(model.channels), .initial = {16, 32, 64},
     .description = "The widths of the stages, from the highest resolution down.",
     .range = {.low = 1, .high = 8192}, .used = with_stages},
    {.field = CLEANFOLD_FIELD(model.strides), .initial = empty_list,
     .description = "For each stage, by how much it shrinks along `[z,] y, x`. Default: 1 for the first, and 2 "
                    "for the others.",
     .range = {.low = 1, .high = 2}, .used = with_own_stages},
    {.field = CLEANFOLD_FIELD(model.kernels), .initial = empty_list,
     .description = "For each stage, the odd size of its convolutions along `[z,] y, x`. Default: 3.",
     .range = {.low = 1, .high = 7}, .used = with_own_stages},
    {.field = CLEANFOLD_FIELD(model.blocks), .initial = empty_list,
     .description = "For each stage, its residual blocks. Default: 1, 3, 4 and then 6.",
     .range = {.low = 1, .high = 64}, .used = with_blocks},
    {.field = CLEANFOLD_FIELD(model.variant), .initial = "cleanfold",
     .description = "`nnunet` has nnU-Net's leaky ReLU, and a bias in each transposed convolution.",
     .choices = {"cleanfold", "nnunet"}, .used = with_own_stages},
    {.field = CLEANFOLD_FIELD(model.dropout), .initial = 0.0,
     .description = "The dropout probability before the last layer; in `gcn`, before every layer.",
     .range = from_zero_below_one, .used = built_in},
    {.field = CLEANFOLD_FIELD(model.file), .initial = unset,
     .description = "Your own network, instead of `model.arch`: a Python function as `net.py:build`, a `.pt2` or "
                    "TorchScript file, whose weights every fold starts from, or a C++ plug-in (.so).",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(model.reuse_features), .initial = true,
     .description = "Computes a frozen backbone's features only once, if no augmentation changes its input.",
     .used = with_features},
    {.field = CLEANFOLD_FIELD(model.reinitialize), .initial = false,
     .description = "Draws new weights, with PyTorch's layer defaults, for the whole network or for these "
                    "submodules.",
     .used = with_file},
    {.field = CLEANFOLD_FIELD(model.pretrained), .initial = unset,
     .description = "The backbone's weights: a safetensors, .pth, .pt or .ckpt file, or "
                    "`hf://OWNER/NAME[@REVISION][/FILE]`.",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(model.backbone), .initial = unset,
     .description = "The submodule that `model.pretrained`, `model.freeze` and `train.backbone_lr` act on. "
                    "Default: all but the head.",
     .used = with_backbone},
    {.field = CLEANFOLD_FIELD(model.head), .initial = unset,
     .description = "The submodule that is never pretrained or frozen, even inside the backbone. Default: a "
                    "library's layers that depend on the classes; else the layer that runs last, or the `fc`, "
                    "`head`, `heads` or `classifier` around it.",
     .used = with_backbone},
    {.field = CLEANFOLD_FIELD(model.freeze), .initial = false,
     .description = "Keeps the backbone as it is, BatchNorm's running statistics included."},

    {.field = CLEANFOLD_FIELD(train.epochs), .initial = 10,
     .description = "Passes over the training part. With 0, the network is scored as it starts. Of this and "
                    "`train.steps`, the one that is set last counts.",
     .range = {.low = 0, .high = 1e6}, .used = in_epochs, .replaces = "train.steps"},
    {.field = CLEANFOLD_FIELD(train.steps), .initial = unset,
     .description = "The length of training in batches, instead of `train.epochs`. It is the same for every fold.",
     .range = {.low = 0, .high = 1e9}},
    {.field = CLEANFOLD_FIELD(train.epoch_steps), .initial = unset,
     .description = "The batches that count as an epoch, for the history, validation and all settings in epochs. "
                    "Default: one pass over the training part.",
     .range = {.low = 1, .high = 1e9}},
    {.field = CLEANFOLD_FIELD(train.batch_size), .initial = 32,
     .description = "The samples of one optimizer step, however they are split over devices or by "
                    "`train.accumulate`. A lone last sample joins the batch before it, or with "
                    "`train.steps` is left out of that pass.",
     .range = from_one, .used = in_batches},
    {.field = CLEANFOLD_FIELD(train.sampling), .initial = "uniform",
     .description = "`balanced` fills each pass over the training part with equally many samples of each class.",
     .choices = {"uniform", "balanced"}},
    {.field = CLEANFOLD_FIELD(train.bag_size), .initial = unset,
     .description = "The most samples that a step draws from one bag. Default: 64, and all with `model.freeze`. "
                    "Scoring uses all.",
     .range = from_one, .used = with_bags},
    {.field = CLEANFOLD_FIELD(train.accumulate), .initial = 1,
     .description = "Splits each batch into this many passes, to save memory.",
     .range = from_one, .used = in_batches},
    {.field = CLEANFOLD_FIELD(train.patch), .initial = empty_list,
     .description = "`[z,] y, x` of the patch that each case gives in each pass, and of the window that slides "
                    "over it for scoring. Default: the median size of a case, up to about 128x128x128 or 512x512.",
     .range = {.low = 1, .high = 16384}, .used = segmenting},
    {.field = CLEANFOLD_FIELD(train.foreground), .initial = 0.33,
     .description = "The share of patches that are placed around a position of the foreground.",
     .range = {.low = 0, .high = 1}, .used = segmenting},
    {.field = CLEANFOLD_FIELD(train.overlap), .initial = 0.5,
     .description = "The least share by which neighbouring windows overlap.",
     .range = {.low = 0, .high = 0.9}, .used = segmenting},
    {.field = CLEANFOLD_FIELD(train.deep_supervision), .initial = false,
     .description = "Also trains the logits at lower resolutions, each with half the weight of the one before: the "
                    "U-Net's, or those that your network returns after its first.",
     .used = segmenting},
    {.field = CLEANFOLD_FIELD(train.batch_dice), .initial = false,
     .description = "Computes the loss's Dice over all patches of a pass together, not for each. That is steadier "
                    "if many patches lack a class.",
     .used = segmenting},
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
     .range = above_zero, .choices = {"none", "balanced"}, .used = with_classes},
    {.field = CLEANFOLD_FIELD(train.label_smoothing), .initial = 0.0,
     .description = "The share of each target that is spread over all classes.",
     .range = from_zero_below_one, .used = with_classes},
    {.field = CLEANFOLD_FIELD(train.focal_gamma), .initial = 0.0,
     .description = "Above 0, the loss is focal: each term is multiplied by (1 - p) to this power, so that easy samples "
                    "count less. 2 is usual.",
     .range = {.low = 0, .high = 10}},
    {.field = CLEANFOLD_FIELD(train.precision), .initial = "auto",
     .description = "The type that autocast computes in; weights and the loss are always fp32. `auto` is `bf16` "
                    "on GPUs from Ampere on, `fp16` on Volta and Turing, else `fp32`; and `fp32` for rows of "
                    "features and for regression with `model.file`.",
     .choices = {"auto", "fp32", "bf16", "fp16"}},
    {.field = CLEANFOLD_FIELD(train.patience), .initial = unset,
     .description = "Stops after this many epochs without a better `train.monitor` on the validation split.",
     .range = from_one},
    {.field = CLEANFOLD_FIELD(train.select), .initial = "auto",
     .description = "The epoch that is scored: the last, or the best on the validation split. `auto` is `best` "
                    "with `train.patience`, else `last`.",
     .choices = {"auto", "last", "best"}},
    {.field = CLEANFOLD_FIELD(train.monitor), .initial = "loss",
     .description = "What makes an epoch, or a candidate of `[tune]`, the best.",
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

    {.field = CLEANFOLD_FIELD(cpu.kernels), .initial = "auto",
     .description = "What computes in fp32. `auto` is cleanfold's own kernels where they apply, on a processor "
                    "with AVX2 or AVX-512. The two differ by rounding.",
     .choices = {"auto", "libtorch"}, .used = on_cpu},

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
    {.field = CLEANFOLD_FIELD(cuda.kernels), .initial = "auto",
     .description = "What computes the built-in networks' BatchNorm and InstanceNorm. `auto` is cleanfold's own "
                    "kernels, once they have matched LibTorch's. The two differ by rounding.",
     .choices = {"auto", "libtorch"}, .used = on_gpu},
    {.field = CLEANFOLD_FIELD(cuda.graphs), .initial = true,
     .description = "Runs each full batch's step as one CUDA graph, once that has matched ordinary steps.",
     .used = on_gpu, .neutral = true},
    {.field = CLEANFOLD_FIELD(cuda.resident), .initial = true,
     .description = "Keeps the samples on the GPU if they fit.",
     .used = on_gpu, .neutral = true},
  };
}
// clang-format on

}  // namespace cleanfold::settings::declared
