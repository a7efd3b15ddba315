#include "settings/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "settings/arm_names.hpp"

namespace cleanfold::settings {
namespace {

/// A line of [sweep] or [tune], as one assignment for each of its values.
using Axis = std::vector<Assignment>;

/// The Cartesian product of the axes. The last axis changes fastest.
std::vector<std::vector<Assignment>> points_of(const std::vector<Axis>& axes) {
  std::vector<std::vector<Assignment>> points(1);
  for (const Axis& axis : axes) {
    std::vector<std::vector<Assignment>> longer;
    for (const auto& point : points) {
      for (const Assignment& value : axis) longer.emplace_back(point).push_back(value);
    }
    points = std::move(longer);
  }
  return points;
}

// The other settings choose the samples or the network, which all candidates must share.
bool can_be_tuned(const std::string& key) {
  return key.starts_with("train.") || key.starts_with("augment.") || key.starts_with("scaler.") ||
         key == "model.hidden" || key == "model.channels" || key == "model.dropout" || key == "model.freeze";
}

bool on_one_level(const Assignment& a, const Assignment& b) {
  return a.arm == b.arm && (a.origin == "--set") == (b.origin == "--set");
}

class Expander {
 public:
  explicit Expander(Problems& problems) : problems_(problems) {}

  void add(const Assignment& line) {
    const std::optional<std::string> key = key_in_grid(line.key);
    if (!key) {
      if (assign(line, base_, problems_)) take_out_of_grids(line.key);
      return;
    }
    Grid& grid = line.key.starts_with("tune") ? tune_ : sweep_;
    const bool empty_table = line.value == Json::object();
    const bool replaces = line.origin == "--set" ? key->empty() && empty_table : line.arm != grid.owner;
    if (replaces) grid = {grid.name, line.arm, {}};
    if (empty_table && (key->empty() || is_section(*key))) return;
    if (key->empty()) {
      problems_.error(fmt::format("{}: {}: expected a table, such as [{}] with train.lr = [1e-3, 1e-4]",
                                  line.origin, grid.name, grid.name));
      return;
    }
    Assignment setting = line;
    setting.key = *key;
    if (!belongs_in(grid, setting)) return;
    if (const Axis axis = read_axis(grid, setting); !axis.empty()) add_axis(grid, axis);
  }

  std::vector<Arm> arms(const std::string& name) {
    if (!fits(sweep_) || !fits(tune_)) return {};
    add_candidates();
    std::vector<Arm> arms;
    for (const auto& point : points_of(sweep_.axes)) {
      Arm& arm = arms.emplace_back(base_);
      for (const Assignment& value : point) assign(value, arm, problems_);
      arm.name = swept_name(name, point);
      if (arm.name.size() > max_arm_name) {
        problems_.error(fmt::format("{}: the sweep gives arms names of over {} bytes; sweep fewer settings",
                                    point.back().origin, max_arm_name));
      }
    }
    return arms;
  }

 private:
  struct Grid {
    std::string name;   // "sweep" or "tune"
    std::string owner;  // the arm that defines this table
    std::vector<Axis> axes;
  };

  void take_out_of_grids(const std::string& key) {
    for (Grid* grid : {&sweep_, &tune_})
      std::erase_if(grid->axes, [&](const Axis& axis) { return axis.front().key == key; });
  }

  bool belongs_in(const Grid& grid, const Assignment& setting) {
    const Declaration* declaration = declaration_of(setting, problems_);
    if (declaration == nullptr) return false;
    std::string reason;
    if (declaration->shared) {
      reason = "all arms share it so that they can be compared; make one run for each value, with --set";
    } else if (&grid == &tune_ && !can_be_tuned(setting.key)) {
      reason =
          "only [train], [augment], [scaler] and the model's hidden, channels, dropout and freeze can be "
          "tuned; compare its values with [sweep]";
    } else if (!setting.value.is_array() || setting.value.empty()) {
      problems_.error(fmt::format("{}: {}.{}: expected a list of the values to try, in [ ], found {}",
                                  setting.origin, grid.name, setting.key, toml_value(setting.value)));
      return false;
    } else if (setting.value.size() > max_grid_points) {
      reason = fmt::format("it has {} values, and the limit is {}", setting.value.size(), max_grid_points);
    } else {
      return true;
    }
    problems_.error(
        fmt::format("{}: {} cannot be in [{}]: {}", setting.origin, setting.key, grid.name, reason));
    return false;
  }

  Axis read_axis(const Grid& grid, const Assignment& setting) {
    const auto refuse = [&](const std::string& message) {
      problems_.error(fmt::format("{}: {}.{}: {}", setting.origin, grid.name, setting.key, message));
    };
    const Field& field = find_declaration(setting.key)->field;
    Arm trial = base_;
    if (!field.set(trial.settings, setting.value.front()) && field.set(trial.settings, setting.value)) {
      refuse(fmt::format("each value to try is a list here, so expected a list of lists, such as [{}]",
                         toml_value(setting.value)));
      return {};
    }
    Axis axis;
    std::vector<Json> seen;
    for (const Json& item : setting.value) {
      Assignment value{setting.arm, setting.key, item, setting.origin, setting.folder};
      if (!assign(value, trial, problems_)) continue;
      const Json stored = field.get(trial.settings);
      if (std::ranges::count(seen, stored) > 0) {
        refuse(toml_value(item) + " is listed twice; remove one");
      } else if (&grid == &tune_ && item == "auto") {
        refuse("\"auto\" is decided once for the run, not for each candidate; name the value");
      }
      seen.push_back(stored);
      axis.push_back(std::move(value));
    }
    return axis;
  }

  void add_axis(Grid& grid, const Axis& axis) {
    const Assignment& line = axis.front();
    const auto is_same = [&](const Axis& other) { return other.front().key == line.key; };
    std::vector<Axis>& others = (&grid == &tune_ ? sweep_ : tune_).axes;
    if (const auto other = std::ranges::find_if(others, is_same); other != others.end()) {
      if (on_one_level(other->front(), line)) {
        problems_.error(fmt::format("{}: {} is in both [sweep] and [tune] ({}); remove one of the two",
                                    line.origin, line.key, other->front().origin));
      }
      others.erase(other);
    }
    // A replaced axis keeps its position, so the arms keep their names.
    const auto earlier = std::ranges::find_if(grid.axes, is_same);
    (earlier == grid.axes.end() ? grid.axes.emplace_back() : *earlier) = axis;
  }

  bool fits(const Grid& grid) {
    double points = 1;
    for (const Axis& axis : grid.axes) points *= static_cast<double>(axis.size());
    if (points <= max_grid_points) return true;
    problems_.error(fmt::format("{}: [{}] has {} combinations, and the limit is {}; list fewer values",
                                grid.axes.back().front().origin, grid.name, points, max_grid_points));
    return false;
  }

  void add_candidates() {
    if (tune_.axes.empty()) return;
    base_.settings.tuned = true;
    for (const auto& point : points_of(tune_.axes)) {
      Json& candidate = base_.tune.emplace_back(Json::object());
      for (const Assignment& value : point) {
        assign(value, base_, problems_);
        candidate[value.key] = find_declaration(value.key)->field.get(base_.settings);
      }
    }
    for (const Axis& axis : tune_.axes) assign(axis.front(), base_, problems_);
  }

  Problems& problems_;
  Arm base_{.settings = default_settings()};
  Grid sweep_{.name = "sweep"};
  Grid tune_{.name = "tune"};
};

}  // namespace

std::optional<std::string> key_in_grid(const std::string& key) {
  const std::string table = key.substr(0, key.find('.'));
  if (table != "sweep" && table != "tune") return std::nullopt;
  return key.substr(std::min(key.size(), table.size() + 1));
}

std::vector<Arm> expand_arm(const std::string& name, const std::vector<Assignment>& assignments,
                            Problems& problems) {
  Expander expander(problems);
  for (const Assignment& assignment : assignments) expander.add(assignment);
  return expander.arms(name);
}

std::vector<Arm> candidates_of(const Arm& arm) {
  if (arm.tune.empty()) return {arm};
  std::vector<Arm> candidates;
  for (const Json& values : arm.tune) {
    Arm candidate{arm.name, arm.settings, arm.origins, {}};
    for (const auto& [key, value] : values.items())
      find_declaration(key)->field.set(candidate.settings, value);
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

}  // namespace cleanfold::settings
