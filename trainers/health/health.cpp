#include "trainers/health/health.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::size_t overflow_steps_listed = 100;

}  // namespace

void Series::add(double value) {
  if (!std::isfinite(value)) return;
  if (count++ == 0) first = value;
  last = value;
  sum += value;
  min = std::fmin(min, value);
  max = std::fmax(max, value);
}

std::optional<records::SeriesReport> Series::report() const {
  if (count == 0) return std::nullopt;
  return records::SeriesReport{first, last, min, max, mean()};
}

bool Health::take_replay(int allowed) {
  if (std::exchange(ration_window, steps / 1000) != steps / 1000) ration_used = 0;
  return ration_used++ < allowed;
}

bool Health::has(records::IncidentKind kind) const {
  return std::ranges::find(incidents, kind, &records::Incident::kind) != incidents.end();
}

void Health::add(records::Incident incident) {
  if (incident.kind != records::IncidentKind::scaler_overflow) {
    incidents.push_back(std::move(incident));
    return;
  }
  const std::int64_t step = incident.step;
  auto overflows = std::ranges::find(incidents, incident.kind, &records::Incident::kind);
  if (overflows == incidents.end()) {
    overflows = incidents.insert(incidents.end(), std::move(incident));
  } else {
    ++overflows->count;
  }
  if (Json& listed = overflows->more["steps"]; listed.size() < overflow_steps_listed) listed.push_back(step);
}

records::HealthReport Health::report(bool failed, std::vector<tasks::Flag> flags) const {
  if (!failed && 2 * skipped_steps > steps) {
    flags.push_back(
        {"mostly_skipped", fmt::format("{} of {} steps were skipped; set scaler.init_scale to {:g} or less",
                                       skipped_steps, steps, loss_scale.last / 2)});
  }
  const bool troubled = std::ranges::any_of(incidents, [](const records::Incident& incident) {
    return incident.kind != records::IncidentKind::scaler_overflow;
  });
  return {.verdict = failed                       ? records::Verdict::failed
                     : troubled || !flags.empty() ? records::Verdict::warning
                                                  : records::Verdict::healthy,
          .steps = steps,
          .skipped_steps = skipped_steps,
          .replayed_steps = replays,
          .loss = loss.report(),
          .gradient_norm = gradient_norm.report(),
          .loss_scale = loss_scale.report(),
          .fp16 = layers.tightest(),
          .incidents = incidents,
          .recovered = !recoveries.empty(),
          .recoveries = recoveries,
          .flags = std::move(flags),
          .notes = notes,
          .layers = layers.report()};
}

std::optional<tasks::Flag> check_ending(const DivergenceDetector& losses, double last_epochs_loss,
                                        double factor) {
  if (!losses.is_runaway(last_epochs_loss, 4) && !losses.is_runaway(losses.peak, factor)) return std::nullopt;
  return tasks::Flag{
      "ended_high",
      fmt::format("training ended with its loss far up ({:.3g}; an untrained network has {:.3g}); lower "
                  "train.lr, or set train.clip_norm or train.select = \"best\"",
                  std::max(last_epochs_loss, losses.peak), losses.yardstick)};
}

std::string describe_health(const records::HealthReport& report) {
  std::string text = fmt::format("{}: {} steps, {} skipped", records::stored_name(report.verdict),
                                 report.steps, report.skipped_steps);
  if (const auto& scale = report.loss_scale)
    text += fmt::format(", loss scale {:g} to {:g}", scale->min, scale->max);
  if (const auto& loss = report.loss)
    text += fmt::format(", loss {:.4g} at first and {:.4g} at last", loss->first, loss->last);
  if (const auto& norm = report.gradient_norm)
    text += fmt::format(", gradient norm {:.3g} on average and {:.3g} at most", norm->mean, norm->max);
  text += ", peak memory " + format_bytes(report.peak_memory_bytes);
  if (const auto& bytes = report.peak_device_memory_bytes)
    text += fmt::format(" and {} on the GPU", format_bytes(*bytes));
  return text;
}

}  // namespace cleanfold::trainers
