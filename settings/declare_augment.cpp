#include "settings/declarations.hpp"

namespace cleanfold::settings::declared {
namespace {

const Condition flipping_masks{R"(with augment.flip and data.task = "segmentation")",
                               [](S s) { return s.data.task->has_masks && !s.augment.flip.empty(); }};

}  // namespace

// clang-format off
std::vector<Declaration> augment_settings() {
  return {
    {.field = CLEANFOLD_FIELD(augment.flip), .initial = empty_list,
     .description = "The axes, of `\"x\"`, `\"y\"` and `\"z\"`, that are each mirrored half of the time."},
    {.field = CLEANFOLD_FIELD(augment.keep_sides), .initial = false,
     .description = "Does not flip an axis along which a class keeps to one side in the fold's training part, as "
                    "a left kidney does.",
     .used = flipping_masks},
    {.field = CLEANFOLD_FIELD(augment.crop), .initial = 1.0,
     .description = "Cuts out a random part, with at least this share of each side, and stretches it back.",
     .range = {.low = 0.05, .high = 1}},
    {.field = CLEANFOLD_FIELD(augment.rotate), .initial = 0.0,
     .description = "Turns by up to this many degrees, in `augment.plane`.",
     .range = {.low = 0, .high = 180}},
    {.field = CLEANFOLD_FIELD(augment.plane), .initial = "y-x",
     .description = "The plane of `augment.rotate` in a volume: axial, coronal or sagittal.",
     .choices = {"y-x", "z-x", "z-y"}},
    {.field = CLEANFOLD_FIELD(augment.tilt), .initial = 0.0,
     .description = "Turns a volume by up to this many degrees about y, and likewise about x. Voxels count as "
                    "cubes unless `preprocess.spacing` is set.",
     .range = {.low = 0, .high = 180}},
    {.field = CLEANFOLD_FIELD(augment.scale), .initial = 0.0,
     .description = "Zooms in or out by up to this share.",
     .range = {.low = 0, .high = 0.9}},
    {.field = CLEANFOLD_FIELD(augment.shift), .initial = 0.0,
     .description = "Moves by up to this share of each side.",
     .range = {.low = 0, .high = 0.5}},
    {.field = CLEANFOLD_FIELD(augment.elastic), .initial = 0.0,
     .description = "Deforms smoothly, so that no point moves by more than this share of each side.",
     .range = {.low = 0, .high = 0.25}},
    {.field = CLEANFOLD_FIELD(augment.blur), .initial = 0.0,
     .description = "Blurs with a Gaussian whose deviation is from half of this many pixels to all of them.",
     .range = {.low = 0, .high = 100}},
    {.field = CLEANFOLD_FIELD(augment.low_resolution), .initial = 1.0,
     .description = "Samples with pixels that are up to this many times as large, and interpolates back.",
     .range = {.low = 1, .high = 16}},
    {.field = CLEANFOLD_FIELD(augment.brightness), .initial = 0.0,
     .description = "Adds or takes away up to this much, after normalisation.",
     .range = {.low = 0, .high = 1e6}},
    {.field = CLEANFOLD_FIELD(augment.contrast), .initial = 0.0,
     .description = "Stretches or squeezes the values around the sample's mean by up to this share.",
     .range = from_zero_below_one},
    {.field = CLEANFOLD_FIELD(augment.gamma), .initial = 1.0,
     .description = "Applies a gamma curve whose exponent is between this and its inverse. Each channel keeps its "
                    "mean and deviation.",
     .range = {.low = 1, .high = 10}},
    {.field = CLEANFOLD_FIELD(augment.noise), .initial = 0.0,
     .description = "Adds Gaussian noise of this deviation, after normalisation.",
     .range = {.low = 0, .high = 1e6}},
    {.field = CLEANFOLD_FIELD(augment.probability), .initial = unset,
     .description = "How often each kind is applied to a sample, such as `{ rotate = 0.2, blur = 0.1 }`. Default: "
                    "always, and 0.5 for each axis of `flip`.",
     .range = {.low = 0, .high = 1}, .merges = true},
  };
}

std::vector<Declaration> predict_settings() {
  return {
    {.field = CLEANFOLD_FIELD(predict.mirror), .initial = false,
     .description = "Also predicts each window in every combination of the flips that training used, and averages "
                    "the probabilities. Each axis doubles the time of scoring.",
     .used = flipping_masks},
    {.field = CLEANFOLD_FIELD(predict.largest_component), .initial = "never",
     .description = "Keeps only the largest connected component of a class or region. `auto`: of those whose Dice "
                    "on the fold's validation split rises by it.",
     .choices = {"never", "auto", "always"}, .used = segmenting},
  };
}
// clang-format on

}  // namespace cleanfold::settings::declared
