#pragma once

#include "records/health_report.hpp"
#include "trainers/health/divergence.hpp"
#include "trainers/health/layer_stats.hpp"

namespace cleanfold::trainers {

/// Running statistics of the finite values in a series.
struct Series {
  std::int64_t count = 0;
  double sum = 0;
  double first = NAN, last = NAN, min = NAN, max = NAN;

  void add(double value);
  double mean() const { return sum / static_cast<double>(count); }
  /// Empty if there was no finite value.
  std::optional<records::SeriesReport> report() const;
  CLEANFOLD_JSON_FIELDS(Series, count, sum, first, last, min, max)
};

/// A fold's numerical health record. It is saved in checkpoints, so resuming a fold does not change it.
struct Health {
  std::int64_t steps = 0;  // tried, whether applied or not
  std::int64_t skipped_steps = 0;
  std::int64_t replays = 0;
  std::int64_t ration_window = 0;
  int ration_used = 0;
  Series loss, gradient_norm, loss_scale;
  DivergenceDetector divergence;
  LayerTable layers;
  std::vector<records::Incident> incidents;
  std::vector<std::string> recoveries;  // the change that each recovery made
  std::vector<std::string> notes;

  /// Whether one more skipped step may be replayed. The budget is `allowed` replays per 1000 steps.
  bool take_replay(int allowed);
  /// All of a fold's scaler overflows are one incident with a count.
  void add(records::Incident incident);
  bool has(records::IncidentKind kind) const;

  /// `flags` are further reasons for a warning.
  records::HealthReport report(bool failed, std::vector<tasks::Flag> flags) const;

  CLEANFOLD_JSON_FIELDS(Health, steps, skipped_steps, replays, ration_window, ration_used, loss,
                        gradient_norm, loss_scale, divergence, layers, incidents, recoveries, notes)
};

/// A flag, if training ended during a loss spike, so that the weights of the spike are scored.
std::optional<tasks::Flag> check_ending(const DivergenceDetector& losses, double last_epochs_loss,
                                        double factor);

/// A report on one line, for the log.
std::string describe_health(const records::HealthReport& report);

}  // namespace cleanfold::trainers
