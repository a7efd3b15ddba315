#include "settings/declarations.hpp"

namespace cleanfold::settings::declared {
namespace {

const Condition with_size{"with preprocess.size", [](S s) { return !s.preprocess.size.empty(); }};
const Condition drawn_folds{
    "without folds.column, folds.file and folds.leave_one_group_out",
    [](S s) { return s.folds.column.empty() && s.folds.file.empty() && !s.folds.leave_one_group_out; }};
const Condition with_split{
    R"(with [tune], train.patience, train.select = "best", a metrics.threshold that is chosen, or )"
    R"(predict.largest_component = "auto")",
    [](S s) { return s.tuned || s.has_validation_split(); }};
const Condition with_order{R"(with data.task = "ordinal")", [](S s) { return s.data.task->is_ordered; }};

std::vector<std::string> task_names() {
  std::vector<std::string> names;
  for (const tasks::Task* task : tasks::all_tasks()) names.push_back(task->name);
  return names;
}

}  // namespace

// clang-format off
std::vector<Declaration> data_settings() {
  return {
    {.field = CLEANFOLD_FIELD(seed), .initial = 0,
     .description = "Every random draw follows from it: splits, initial weights, batches, dropout.",
     .range = from_zero, .shared = true},

    {.field = CLEANFOLD_FIELD(data.path), .initial = unset,
     .description = "A CSV or .xlsx file, a folder of class folders, an .npz file, a Decathlon or nnU-Net folder, "
                    "or a MONAI datalist. Required.",
     .shared = true, .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(data.encoding), .initial = "utf-8",
     .description = "That of CSV files without a byte-order mark, such as `\"windows-1252\"` or `\"gbk\"`.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(data.sheet), .initial = unset,
     .description = "The sheet of an .xlsx file. Default: the only one that is not empty or hidden.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(data.task), .initial = tasks::default_task().name,
     .description = "What is predicted. `ordinal` is for classes that have an order, such as grades.",
     .choices = task_names(), .shared = true},
    {.field = CLEANFOLD_FIELD(data.input), .initial = unset,
     .description = "The column of paths: images, volumes, .npy files or DICOM folders. Or a path with "
                    "columns in braces, such as `\"images/{case:03}.png\"`. Without it, the other columns are the "
                    "features. An arm sets it to `false` to use `data.features` alone."},
    {.field = CLEANFOLD_FIELD(data.array), .initial = unset,
     .description = "Instead of `data.input`: an .npy file whose first axis follows the rows. Samples keep "
                    "their shape.",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(data.label), .initial = "label",
     .description = "The column of class names, of numbers to predict, or of mask paths. Several columns make "
                    "several targets or labels.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(data.missing), .initial = "error",
     .description = "`ignore` leaves blank and uncertain labels, and missing targets, out of the loss and the "
                    "scores.",
     .choices = {"error", "ignore"}, .shared = true},
    {.field = CLEANFOLD_FIELD(data.order), .initial = empty_list,
     .description = "The classes from the lowest to the highest, such as `[\"none\", \"mild\", \"severe\"]`. "
                    "Default: by their numbers, as in `2` or `grade 2`. Other names need it.",
     .used = with_order, .shared = true},
    {.field = CLEANFOLD_FIELD(data.classes), .initial = unset,
     .description = "What stands for each class in the masks, background first, such as `{ background = 0, "
                    "cell = [128, 255] }`. Default: each segment's name, or else each value that occurs, is a "
                    "class.",
     .used = segmenting, .shared = true},
    {.field = CLEANFOLD_FIELD(data.regions), .initial = unset,
     .description = "Sets of classes that are scored instead of the single ones, by value or name, such as `{ whole "
                    "= [1, 2, 3], core = [2, 3] }`. Default: those of nnU-Net's dataset.json, if it has any.",
     .used = segmenting, .shared = true},
    {.field = CLEANFOLD_FIELD(data.overlapping), .initial = false,
     .description = "Keeps named segments whole where they overlap, and scores each as a region. If false, the "
                    "smaller segment gets the overlap.",
     .used = segmenting, .shared = true},
    {.field = CLEANFOLD_FIELD(data.ignore_label), .initial = empty_list,
     .description = "What marks the positions of a mask that are neither trained on nor scored.",
     .used = segmenting, .shared = true},
    {.field = CLEANFOLD_FIELD(data.edges), .initial = unset,
     .description = "A CSV file of `source` and `target` ids. It makes the table an undirected graph, with one "
                    "step an epoch.",
     .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(data.test), .initial = unset,
     .description = "More data like `data.path`, which is never trained on and is scored by each arm's ensemble.",
     .shared = true, .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(data.positive), .initial = unset,
     .description = "Of two classes, the one that is scored. Default: the last in order.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(data.group), .initial = unset,
     .description = "The column, such as a patient id, whose values are never on both sides of a split. "
                    "`\"dicom:PatientID\"` takes them from DICOM files. `false` says that there are no groups.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(data.group_pattern), .initial = unset,
     .description = "Instead of `data.group`: a regular expression whose first capture, in each sample's id or "
                    "path, is its group, such as `'(patient\\d+)'`.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(data.group_label), .initial = "same",
     .description = "`same`: a group has a label only if all its samples agree. `any`: it is positive if any sample "
                    "is, or has their highest grade.",
     .choices = {"same", "any"}, .shared = true},
    {.field = CLEANFOLD_FIELD(data.bags), .initial = false,
     .description = "Trains and scores one label for each group, pooling its samples by attention."},
    {.field = CLEANFOLD_FIELD(data.id), .initial = unset,
     .description = "The column that names each sample. Default: the input path as written, else the row "
                    "number from 0.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(data.features), .initial = empty_list,
     .description = "The feature columns of a table. Default: all that have no other role. Beside `data.input`: the "
                    "columns that join each image's features. Default: none."},
    {.field = CLEANFOLD_FIELD(data.ignore), .initial = empty_list,
     .description = "Columns of a table that are not features."},

    {.field = CLEANFOLD_FIELD(preprocess.spacing), .initial = empty_list,
     .description = "`[z, y, x]` in millimetres that scans are resampled to, or `[y, x]` for single slices.",
     .range = above_zero},
    {.field = CLEANFOLD_FIELD(preprocess.window), .initial = empty_list,
     .description = "`[low, high]` that values are clipped to, in the file's units, such as Hounsfield's. In a "
                    "list for the channels, `[]` clips nothing.",
     .range = {.low = -3e38, .high = 3e38}},
    {.field = CLEANFOLD_FIELD(preprocess.size), .initial = empty_list,
     .description = "`[y, x]` that images are brought to, or `[z, y, x]` for volumes. Required if their sizes "
                    "differ, except for segmentation.",
     .range = {.low = 1, .high = 16384}},
    {.field = CLEANFOLD_FIELD(preprocess.fit), .initial = "auto",
     .description = "How samples reach that size: stretched, or cut and padded around the centre. `auto` is "
                    "`crop_pad` with `preprocess.spacing`, else `resize`.",
     .choices = {"auto", "resize", "crop_pad"}, .used = with_size},
    {.field = CLEANFOLD_FIELD(preprocess.crop), .initial = false,
     .description = "Cuts each sample down to the box around its values that are not 0. What is cut away is "
                    "predicted as background.",
     .used = segmenting},
    {.field = CLEANFOLD_FIELD(preprocess.channels), .initial = unset,
     .description = "1 makes images grey and 3 makes them RGB. Default: 3 if any file is stored in colour, else 1.",
     .range = {.low = 1, .high = 3}},
    {.field = CLEANFOLD_FIELD(preprocess.normalize), .initial = "auto",
     .description = "`train`: by each channel's or feature's mean and deviation in the fold's training part. "
                    "`foreground`: by those of its foreground, after clipping to the 0.5th and 99.5th percentile. "
                    "`sample`: by each sample's own. `imagenet`: by ImageNet's. `none`: values stay as they "
                    "are. `pretrained`: as the weights expect. `auto`: that if there are any, `none` for "
                    "a saved `model.file`, else `train`. A network that keeps its weights needs a value here for "
                    "raw images and volumes. A list gives each channel `train`, `foreground`, `sample` or "
                    "`none`.",
     .choices = {"auto", "train", "foreground", "sample", "imagenet", "pretrained", "none"}},

    {.field = CLEANFOLD_FIELD(folds.k), .initial = 5,
     .description = "The number of folds.",
     .range = {.low = 2}, .used = drawn_folds, .shared = true},
    {.field = CLEANFOLD_FIELD(folds.repeats), .initial = 1,
     .description = "How often the whole cross-validation is run, each time with new splits and weights.",
     .range = {.low = 1, .high = 10000}, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(folds.stratify), .initial = true,
     .description = "Gives each fold the same share of each class, label or range of values, as far as groups allow.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(folds.leave_one_group_out), .initial = false,
     .description = "Makes each group a fold.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(folds.column), .initial = unset,
     .description = "The column that gives each sample's fold.",
     .shared = true},
    {.field = CLEANFOLD_FIELD(folds.file), .initial = unset,
     .description = "A splits_final.json of nnU-Net's that gives the folds.",
     .shared = true, .neutral = true, .path = true},
    {.field = CLEANFOLD_FIELD(folds.compatible), .initial = "none",
     .description = "`nnunet` draws the folds that nnU-Net draws by default.",
     .choices = {"none", "nnunet"}, .used = drawn_folds, .shared = true},
    {.field = CLEANFOLD_FIELD(folds.final), .initial = false,
     .description = "Also trains each arm on all samples, with the choices that its folds made.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(folds.train_fraction), .initial = 1.0,
     .description = "The share of each fold's training part that is used, whole groups at a time. A smaller "
                    "share is part of every larger one.",
     .range = {.low = 0, .high = 1, .open_low = true}},
    {.field = CLEANFOLD_FIELD(folds.validation_fraction), .initial = 0.2,
     .description = "The share of a fold's training part that is set aside, whole groups at a time, to stop "
                    "early, or to choose an epoch, a candidate, a threshold or the post-processing.",
     .range = {.low = 0, .high = 0.5, .open_low = true}, .used = with_split, .shared = true},
  };
}
// clang-format on

}  // namespace cleanfold::settings::declared
