#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_attempts = 2000;
constexpr double width = 960;
constexpr double longest_pause = 10;  // seconds

struct Bar {
  records::FoldKey key;
  records::Attempt attempt;
  double start = 0, end = 0;  // on the plot's time axis
};

std::vector<Bar> bars_of(const records::RunRecord& run) {
  std::vector<Bar> bars;
  for (const records::FoldKey& fold : run.keys_with_finals()) {
    std::vector<records::FoldKey> keys = run.trials_of(fold);
    keys.push_back(fold);
    for (const records::FoldKey& key : keys) {
      for (const records::Attempt& attempt : records::read_attempts(run.files_of(key))) {
        if (std::isfinite(attempt.started)) bars.push_back({key, attempt});
      }
    }
  }
  std::ranges::stable_sort(bars, {}, [](const Bar& bar) { return bar.attempt.started; });
  return bars;
}

// Cuts out long pauses, such as a night between two commands, which would fill the plot. Returns their
// positions.
std::vector<double> set_clock(std::vector<Bar>& bars) {
  std::vector<double> cuts;
  double origin = bars.front().attempt.started;
  double busy_until = 0;
  for (Bar& bar : bars) {
    if (const double pause = bar.attempt.started - origin - busy_until; pause > longest_pause) {
      origin += pause;
      cuts.push_back(busy_until);
    }
    bar.start = bar.attempt.started - origin;
    bar.end = std::fmax(bar.attempt.ended - origin, bar.start);
    busy_until = std::max(busy_until, bar.end);
  }
  return cuts;
}

using Lanes = std::map<std::tuple<std::string, int, int>, double>;

// The tasks of a SLURM array are each rank 0, so one rank of a host may need several lanes.
std::vector<Lanes::key_type> assign_lanes(const std::vector<Bar>& bars, Lanes& busy_until) {
  std::vector<Lanes::key_type> lanes;
  for (const Bar& bar : bars) {
    Lanes::key_type lane{bar.attempt.host, bar.attempt.rank, 0};
    while (busy_until[lane] > bar.start) ++std::get<2>(lane);
    busy_until[lane] = bar.end;
    lanes.push_back(lane);
  }
  return lanes;
}

void add_bar(Plot& plot, const ReportContext& context, const Bar& bar, double y, double unit, double span) {
  const auto arm = std::ranges::find(context.arms, bar.key.arm, &PlottedArm::name);
  const Pen pen{arm == context.arms.end() ? "#aab1b9" : arm->pen.colour, "", Marker::circle, 1,
                bar.key.is_trial() ? 0.25 : 0.55};
  const bool ended = std::isfinite(bar.attempt.ended);
  const std::string tip =
      bar.key.name() + ": " +
      (ended ? records::stored_name(bar.attempt.outcome) + " after " + format_seconds(bar.end - bar.start)
             : "no end recorded");
  plot.box({bar.start / unit, y - 0.4}, {bar.end / unit, y + 0.4}, pen.colour, pen.opacity, tip);
  plot.legend((arm == context.arms.end() ? "other arms" : arm->name) + (bar.key.is_trial() ? ", tuning" : ""),
              pen, Plot::Key::box);
  const double room = (bar.end - bar.start) / span * width * 0.9;
  for (const std::string& text : {bar.key.name(), records::fold_label(bar.key.fold)}) {
    if (text_width(text) + 4 > room) continue;
    plot.text({(bar.start + bar.end) / 2 / unit, y}, text, "#111111");
    break;
  }
  if (bar.attempt.outcome == records::Outcome::done) return;
  if (bar.attempt.outcome == records::Outcome::moved) {
    const Pen mark{"#222222", "", Marker::circle, 2};
    plot.dots({{bar.end / unit, y}}, mark, tip);
    plot.legend("moved, so that all workers end together", mark, Plot::Key::dot);
    return;
  }
  const bool stopped = !ended || bar.attempt.outcome == records::Outcome::stopped;
  const Pen mark{stopped ? "#222222" : "#b84a00", "", stopped ? Marker::diamond : Marker::cross, 2};
  plot.dots({{bar.end / unit, y}}, mark, tip);
  plot.legend(stopped ? "stopped, killed or still running" : "failed or crashed", mark, Plot::Key::dot);
}

}  // namespace

std::string timeline_section(const ReportContext& context) {
  std::vector<Bar> bars = bars_of(context.run);
  if (bars.empty()) return "";
  const std::vector<double> cuts = set_clock(bars);
  double work = 0;
  double span = 0;
  for (const Bar& bar : bars) {
    work += bar.end - bar.start;
    span = std::max(span, bar.end);
  }
  std::string caption =
      fmt::format("{}, each in a new process, worked for {} within {}.", count_of(bars.size(), "worker"),
                  format_seconds(work), format_seconds(span));
  if (!cuts.empty()) caption += " Dashed lines stand for times when no worker is known to have run.";
  if (bars.size() > most_attempts) caption += fmt::format(" The first {} are drawn.", most_attempts);
  bars.resize(std::min(bars.size(), most_attempts));

  Lanes lanes;
  const auto lane_of = assign_lanes(bars, lanes);
  std::vector<std::string> names;
  for (const auto& entry : lanes)
    names.push_back(
        fmt::format("{}, rank {}", shortened(std::get<0>(entry.first), 20), std::get<1>(entry.first)));
  const double unit = span > 3 * 3600 ? 3600 : span > 300 ? 60 : 1;
  Plot plot("Timeline",
            {.label = unit == 1    ? "seconds"
                      : unit == 60 ? "minutes"
                                   : "hours",
             .low = 0},
            named_axis("", names), width, std::min(30.0 * static_cast<double>(names.size()), 720.0));
  for (std::size_t i = 0; i < bars.size(); ++i)
    add_bar(plot, context, bars[i], static_cast<double>(std::distance(lanes.begin(), lanes.find(lane_of[i]))),
            unit, span);
  for (const double cut : spread(cuts, 100)) plot.vertical(cut / unit, {.dash = "3 3"});
  return figure(plot, caption);
}

}  // namespace cleanfold::reports::html
