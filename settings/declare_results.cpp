#include "settings/declarations.hpp"

namespace cleanfold::settings::declared {

std::vector<std::string> metrics_and(std::vector<std::string> words) {
  for (const tasks::Task* task : tasks::all_tasks()) {
    for (const std::string& name : task->metrics) {
      if (std::ranges::count(words, name) == 0) words.insert(words.end(), {name, "group_" + name});
    }
  }
  return words;
}

// clang-format off
std::vector<Declaration> result_settings() {
  return {
    {.field = CLEANFOLD_FIELD(metrics.primary), .initial = "auto",
     .description = "The metric that tables lead with. `auto` is `auc` for two classes or several labels, "
                    "`accuracy` for more classes, `kappa` for ordered ones, `rmse` for regression and "
                    "`dice` for segmentation.",
     .choices = metrics_and({"auto"}), .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(metrics.threshold), .initial = tasks::default_threshold,
     .description = "The probability from which the positive class, or a label, is predicted. `youden` and the tables "
                    "are met on each fold's validation split; with `group_` before the word, by its groups. "
                    "`prevalence` is the share of positives in the training part.",
     .range = {.low = 0, .high = 1, .open_low = true}, .choices = {"youden", "group_youden", "prevalence"},
     .shared = true},
    {.field = CLEANFOLD_FIELD(metrics.group_prediction), .initial = "mean",
     .description = "A group's prediction, for the `group_` metrics: the mean of its samples', or the highest.",
     .choices = {"mean", "max"}, .shared = true},
    {.field = CLEANFOLD_FIELD(metrics.by), .initial = empty_list,
     .description = "Columns, such as the site or the sex, for each of whose values the arms are scored. Numbers are "
                    "cut into bands.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(metrics.margin), .initial = unset,
     .description = "The largest difference in the primary metric that does not matter. Comparisons then give the "
                    "probability that two arms are equivalent.",
     .range = above_zero, .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(metrics.tolerance), .initial = 1.0,
     .description = "How far apart two surfaces may be for `nsd`: in millimetres, or in pixels for files without a "
                    "spacing. A list has one for each foreground class or region.",
     .range = from_zero, .used = segmenting, .shared = true},
    {.field = CLEANFOLD_FIELD(metrics.lesion_iou), .initial = 0.1,
     .description = "For `lesion_f1`, a predicted lesion finds a true one if their IoU is above this.",
     .range = from_zero_below_one, .used = segmenting, .shared = true},
    {.field = CLEANFOLD_FIELD(metrics.reference), .initial = unset,
     .description = "The arm that every other arm is compared with. Without it, all pairs of up to 6 arms are "
                    "compared, and more arms with the first that has scores.",
     .shared = true, .neutral = true},

    {.field = CLEANFOLD_FIELD(audit.ignore), .initial = empty_list,
     .description = "Columns and properties of the files that are not reported as shortcuts.",
     .shared = true, .neutral = true},
    {.field = CLEANFOLD_FIELD(audit.saliency), .initial = true,
     .description = "Whether each fold computes saliency maps for its worst and its surest cases.",
     .shared = true, .neutral = true},
  };
}
// clang-format on

}  // namespace cleanfold::settings::declared
