#include "trainers/health/health.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace cleanfold {
namespace {

constexpr std::size_t overflow_steps_listed = 100;

std::vector<double> class_counts(const std::vector<int>& labels, int classes) {
  std::vector<double> counts(classes);
  for (const int label : labels) ++counts[label];
  return counts;
}

double majority_share(const std::vector<int>& labels, int classes) {
  return std::ranges::max(class_counts(labels, classes)) / static_cast<double>(labels.size());
}

// By two standard errors, as guessing beats the majority half of the time.
bool clearly_above(double accuracy, double share, std::size_t count) {
  const double margin = 2 * std::sqrt(share * (1 - share) / static_cast<double>(count));
  return accuracy > share + std::min(margin, (1 - share) / 2);
}

}  // namespace

void Series::add(double value) {
  if (!std::isfinite(value)) return;
  if (count++ == 0) first = value;
  last = value;
  sum += value;
  min = std::fmin(min, value);
  max = std::fmax(max, value);
}

Json Series::report() const {
  if (count == 0) return nullptr;
  return {{"first", first}, {"last", last}, {"min", min}, {"max", max}, {"mean", mean()}};
}

bool Health::take_replay(int allowed) {
  if (std::exchange(ration_window, steps / 1000) != steps / 1000) ration_used = 0;
  return ration_used++ < allowed;
}

bool Health::has(IncidentKind kind) const {
  return std::ranges::find(incidents, kind, &Incident::kind) != incidents.end();
}

void Health::add(Incident incident) {
  if (incident.kind != IncidentKind::scaler_overflow) {
    incidents.push_back(std::move(incident));
    return;
  }
  const std::int64_t step = incident.step;
  auto overflows = std::ranges::find(incidents, incident.kind, &Incident::kind);
  if (overflows == incidents.end()) {
    overflows = incidents.insert(incidents.end(), std::move(incident));
  } else {
    ++overflows->count;
  }
  if (Json& listed = overflows->more["steps"]; listed.size() < overflow_steps_listed) listed.push_back(step);
}

Json Health::report(bool failed, Json flags) const {
  if (!failed && 2 * skipped_steps > steps) {
    flags.push_back(
        {{"kind", "mostly_skipped"},
         {"message", fmt::format("{} of {} steps were skipped; set scaler.init_scale to {:g} or less",
                                 skipped_steps, steps, loss_scale.last / 2)}});
  }
  const bool troubled = std::ranges::any_of(
      incidents, [](const Incident& incident) { return incident.kind != IncidentKind::scaler_overflow; });
  return {{"verdict", failed                       ? "failed"
                      : troubled || !flags.empty() ? "warning"
                                                   : "healthy"},
          {"steps", steps},
          {"skipped_steps", skipped_steps},
          {"replayed_steps", replays},
          {"loss", loss.report()},
          {"gradient_norm", gradient_norm.report()},
          {"loss_scale", loss_scale.report()},
          {"fp16", layers.tightest()},
          {"incidents", incidents},
          {"recovered", !recoveries.empty()},
          {"recoveries", recoveries},
          {"flags", flags},
          {"notes", notes}};
}

std::optional<Json> check_against_majority(const std::vector<double>& train_accuracies,
                                           const std::vector<int>& train_labels,
                                           const Predictions& held_out) {
  const double share = majority_share(train_labels, held_out.classes);
  if (train_accuracies.empty() || clearly_above(train_accuracies.back(), share, train_labels.size())) {
    return std::nullopt;
  }

  // With class weights a useful network gives up plain accuracy, so each class's recall is looked at too.
  const std::vector<double> counts = class_counts(held_out.labels, held_out.classes);
  const auto present = static_cast<double>(std::ranges::count_if(counts, [](double n) { return n > 0; }));
  double balanced = 0;
  double variance = 0;
  for (std::size_t i = 0; i < held_out.labels.size(); ++i) {
    const double weight = 1 / (counts[held_out.labels[i]] * present);
    if (held_out.predicted(i) == held_out.labels[i]) balanced += weight;
    variance += weight * weight;
  }
  if (clearly_above(balanced, 1 / present, static_cast<std::size_t>(1 / variance))) return std::nullopt;
  const double best = std::ranges::max(train_accuracies);
  if (clearly_above(best, share, train_labels.size()) && best > train_accuracies.back() + 0.1) {
    return Json{
        {"kind", "collapsed"},
        {"message", fmt::format("its training accuracy reached {:.0f}% and fell back to the majority class's "
                                "{:.0f}%; lower train.lr, or set train.clip_norm",
                                100 * best, 100 * share)}};
  }
  if (clearly_above(best, share, train_labels.size())) return std::nullopt;
  return Json{{"kind", "never_beats_majority"},
              {"message",
               fmt::format("it never clearly beat the majority class, which is {:.0f}% of the training part "
                           "(best training accuracy {:.0f}%); check the labels, train.lr and train.epochs",
                           100 * share, 100 * best)}};
}

std::optional<Json> check_against_constant(const Json& metrics, double loss_ratio) {
  const auto value = [&](const char* name) { return number_or_nan(metrics.value(name, Json())); };
  const bool stuck = loss_ratio > 0.9;
  const char* what = value("dice") < 0.01            ? "it finds next to no foreground"
                     : stuck && value("r2") <= 0     ? "it does no better than the targets' mean"
                     : stuck && value("auc") <= 0.55 ? "it ranks the samples no better than chance"
                                                     : nullptr;
  if (what == nullptr) return std::nullopt;
  return Json{{"kind", "never_beats_majority"},
              {"message", fmt::format("{}; check the labels, train.lr and train.epochs", what)}};
}

std::optional<Json> check_ending(const DivergenceDetector& losses, double last_epochs_loss, double factor) {
  if (!losses.is_runaway(last_epochs_loss, 4) && !losses.is_runaway(losses.peak, factor)) return std::nullopt;
  return Json{
      {"kind", "ended_high"},
      {"message",
       fmt::format("training ended with its loss far up ({:.3g}; an untrained network has {:.3g}); lower "
                   "train.lr, or set train.clip_norm or train.select = \"best\"",
                   std::max(last_epochs_loss, losses.peak), losses.yardstick)}};
}

std::string describe_health(const Json& report) {
  std::string text = fmt::format("{}: {} steps, {} skipped", report.at("verdict").get<std::string>(),
                                 report.at("steps").dump(), report.at("skipped_steps").dump());
  const auto add = [&](const char* key, fmt::format_string<double, double> format, const char* a,
                       const char* b) {
    const Json& series = report.at(key);
    if (!series.is_null())
      text += fmt::format(format, series.at(a).get<double>(), series.at(b).get<double>());
  };
  add("loss_scale", ", loss scale {:g} to {:g}", "min", "max");
  add("loss", ", loss {:.4g} at first and {:.4g} at last", "first", "last");
  add("gradient_norm", ", gradient norm {:.3g} on average and {:.3g} at most", "mean", "max");
  text += ", peak memory " + format_bytes(report.at("peak_memory_bytes"));
  if (const Json& device = report.at("peak_device_memory_bytes"); !device.is_null()) {
    text += fmt::format(" and {} on the GPU", format_bytes(device));
  }
  return text;
}

}  // namespace cleanfold
