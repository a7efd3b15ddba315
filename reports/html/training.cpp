#include <fmt/format.h>

#include <algorithm>

#include "records/history.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_curves = 10;  // for each arm
constexpr std::size_t most_steps_plotted = 240;
constexpr std::size_t most_marks = 20;  // for each fold

struct Mark {
  double epoch;
  bool harmless;
  std::string tip;
};

struct FoldHistory {
  std::vector<records::Epoch> epochs;
  std::vector<Mark> marks;
};

struct ArmHistories {
  const PlottedArm& arm;
  std::vector<FoldHistory> folds;
};

bool is_harmless(const records::Incident& incident) {
  return incident.kind == records::IncidentKind::scaler_overflow;
}

// A fold that failed in its first epoch has no line in metrics.jsonl, so its epoch length is computed.
double steps_per_epoch(const FoldSummary& fold, const std::vector<records::Epoch>& epochs,
                       const settings::Settings& settings) {
  if (!epochs.empty()) return static_cast<double>(epochs.front().step) / epochs.front().epoch;
  if (settings.train.epoch_steps) return *settings.train.epoch_steps;
  if (!fold.training || settings.is_graph()) return 1;
  return std::ceil(static_cast<double>(fold.training->samples.train) / settings.train.batch_size);
}

FoldHistory history_of(const records::RunRecord& run, const FoldSummary& fold) {
  FoldHistory history{records::read_history(run.files_of(fold.key))};
  const double steps = steps_per_epoch(fold, history.epochs, run.recipe_of(fold.key).settings);
  for (const records::Incident& incident : fold.health.incidents) {
    for (const std::int64_t step : spread(incident.steps(), most_marks)) {
      history.marks.push_back(
          {static_cast<double>(step + 1) / steps, is_harmless(incident),
           fmt::format("{}: {} at step {}", fold.key.name(), records::name_of(incident.kind), step)});
    }
  }
  return history;
}

// Unhealthy folds come first, because their curves matter most.
ArmHistories histories_of(const records::RunRecord& run, const PlottedArm& arm) {
  std::vector<const FoldSummary*> folds;
  for (const FoldSummary& fold : arm.summary.folds) {
    if (fold.attempts > 0) folds.push_back(&fold);
  }
  std::ranges::stable_partition(folds, [](const FoldSummary* fold) {
    return fold->status != records::FoldStatus::pending && fold->health.verdict != records::Verdict::healthy;
  });
  folds.resize(std::min(folds.size(), most_curves));
  ArmHistories histories{arm};
  for (const FoldSummary* fold : folds) histories.folds.push_back(history_of(run, *fold));
  return histories;
}

struct Curve {
  std::string title, label;
  std::function<double(const records::Epoch&)> value;
  Spacing spacing = Spacing::linear;
  enum { no_marks, faults, all_marks } marks = no_marks;
  bool is_dull_if_flat = false;
};

std::vector<Point> points_of(const FoldHistory& history, const Curve& curve) {
  std::vector<Point> points;
  for (const records::Epoch& epoch : history.epochs) {
    if (const double value = curve.value(epoch); std::isfinite(value))
      points.push_back({static_cast<double>(epoch.epoch), value});
  }
  return points;
}

// Covers only epochs that most folds reached. Otherwise the median would follow the few longest folds.
std::vector<Point> median_of(const std::vector<std::vector<Point>>& folds) {
  std::map<double, std::vector<double>> by_epoch;
  for (const auto& points : folds) {
    for (const auto& [epoch, value] : points) by_epoch[epoch].push_back(value);
  }
  std::vector<Point> median;
  for (auto& [epoch, values] : by_epoch) {
    if (2 * values.size() <= folds.size()) continue;
    std::ranges::sort(values);
    median.push_back({epoch, (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2});
  }
  return median;
}

void add_marks(Plot& plot, const FoldHistory& history, const Curve& curve) {
  for (const Mark& mark : history.marks) {
    if (curve.marks == Curve::no_marks || (mark.harmless && curve.marks == Curve::faults)) continue;
    const Pen pen =
        mark.harmless ? Pen{"#999999", "1 3", Marker::wedge, 1.5} : Pen{"#b84a00", "", Marker::cross, 2};
    plot.vertical(mark.epoch, pen, mark.tip);
    plot.legend(mark.harmless ? "step skipped by the loss scaler" : "incident", pen, Plot::Key::dot);
  }
}

std::string draw(const std::vector<ArmHistories>& arms, const Curve& curve) {
  std::vector<std::vector<std::vector<Point>>> values;  // by arm and fold
  std::vector<double> all;
  for (const ArmHistories& histories : arms) {
    auto& folds = values.emplace_back();
    for (const FoldHistory& history : histories.folds) {
      if (auto points = points_of(history, curve); !points.empty()) folds.push_back(std::move(points));
    }
    for (const auto& points : folds) std::ranges::transform(points, std::back_inserter(all), &Point::y);
  }
  if (all.empty()) return "";
  const auto [lowest, highest] = std::ranges::minmax(all);
  if (curve.is_dull_if_flat && lowest == highest) return "";
  // Use a log scale if one spike would flatten the rest of the curve.
  const bool wide = curve.label == "loss" && lowest > 0 && highest > 30 * lowest;
  Plot plot(curve.title, {"epoch", Spacing::whole}, {curve.label, wide ? Spacing::log10 : curve.spacing});
  for (std::size_t i = 0; i < arms.size(); ++i) {
    for (const auto& points : values[i])
      plot.line(thinned(points, most_steps_plotted),
                {.colour = arms[i].arm.pen.colour, .width = 0.8, .opacity = 0.4});
  }
  for (std::size_t i = 0; i < arms.size(); ++i) {
    if (values[i].empty()) continue;
    plot.line(thinned(median_of(values[i]), most_steps_plotted), arms[i].arm.pen.lighter(2.2, 1));
    plot.legend(arms[i].arm.name, arms[i].arm.pen, Plot::Key::line);
  }
  for (const ArmHistories& histories : arms) {
    for (const FoldHistory& history : histories.folds) add_marks(plot, history, curve);
  }
  return figure(plot, curve.spacing != Spacing::linear && lowest <= 0
                          ? "Where a line breaks off, the value is 0."
                          : "");
}

ResultTable incidents_table(const Summary& summary, bool harmless) {
  ResultTable table{harmless ? "Steps that the loss scaler skipped." : "Incidents.",
                    {{"fold", "kind", harmless ? "first step" : "step", "times", "where", "what happened"}}};
  for (const ArmSummary& arm : summary.arms) {
    for (const FoldSummary& fold : arm.folds_with_final()) {
      for (const records::Incident& incident : fold.health.incidents) {
        if (is_harmless(incident) != harmless) continue;
        table.rows.push_back({arm.name + ' ' + fold_name(fold), records::name_of(incident.kind),
                              std::to_string(incident.step), std::to_string(incident.count),
                              incident.where.empty() ? "-" : incident.where,
                              incident.detail + ". " + incident.advice});
      }
    }
  }
  return table;
}

}  // namespace

std::string training_section(const ReportContext& context) {
  std::vector<ArmHistories> arms;
  for (const PlottedArm& arm : context.arms) arms.push_back(histories_of(context.run, arm));
  const auto validation = [](const std::string& metric) {
    return [metric](const records::Epoch& epoch) { return tasks::value_of(epoch.validation, metric); };
  };
  std::vector<Curve> curves = {
      {"Training loss", "loss", &records::Epoch::train_loss, Spacing::linear, Curve::faults},
      {"Training accuracy", "accuracy", &records::Epoch::train_accuracy},
      {"Validation loss", "loss", validation("loss")},
      {"Validation " + context.metric, context.metric, validation(context.metric)},
      {"Gradient norm", "largest in the epoch", &records::Epoch::gradient_norm_max, Spacing::log10,
       Curve::all_marks},
      {"Loss scale", "at the end of the epoch", &records::Epoch::loss_scale, Spacing::log2, Curve::all_marks},
      {"Learning rate", "at the end of the epoch", &records::Epoch::lr, Spacing::linear, Curve::no_marks,
       /*is_dull_if_flat=*/true}};
  if (context.metric == "loss") curves.erase(curves.begin() + 3);
  std::string figures;
  for (const Curve& curve : curves) figures += draw(arms, curve);
  const bool some = context.summary.folds_per_arm() > most_curves;
  const std::string note =
      fmt::format("Thin lines are folds{}, and thick ones their median.",
                  some ? fmt::format(" (up to {} of each arm, those in trouble first)", most_curves) : "");
  return paragraph(figures.empty() ? "" : note, "note") + side_by_side(figures) +
         table(incidents_table(context.summary, false)) +
         folded("Overflows of the loss scaler", table(incidents_table(context.summary, true)));
}

}  // namespace cleanfold::reports::html
